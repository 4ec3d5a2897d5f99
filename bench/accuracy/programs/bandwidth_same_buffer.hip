// One workgroup for each CU reads the same buffer over and over. Its size in KiB is among CONSTANTS.
#include "common.h"

template <int Half, int Threads> __global__ void sweep(float *out, const float4 *buffer, int sweeps, int zero) {
  constexpr int steps = Half / Threads;
  constexpr int steps_unrolled = steps < 32 ? steps : 32, sweeps_unrolled = 32 / steps_unrolled;
  const float4 *mine = buffer + threadIdx.x;
  float4 sum = make_float4(0, 0, 0, 0);
#pragma unroll sweeps_unrolled
  for (int repeat = 0; repeat < sweeps; repeat++) {
    mine += zero;
#pragma unroll steps_unrolled
    for (int step = 0; step < steps; step++) sum += mine[step * Threads] * mine[Half + step * Threads];
  }
  // Never true, but it keeps the loads.
  if (sum.x + sum.y + sum.z + sum.w < 0) out[threadIdx.x] = sum.x;
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: bandwidth_same_buffer KIB CUS SHORTER LONGER; lengths are in sweeps; prints GB/s");
  size_t kib = arguments.number(), cus = arguments.number(), shorter = arguments.number(), longer = arguments.number();
  float4 *buffer = on_device(std::vector<float4>(64 * kib, make_float4(1, 1, 1, 1)));
  float *out = allocate<float>(512);
  as_constant<CONSTANTS>(kib, [&](auto size) {
    constexpr int threads = size == 4 ? 128 : size == 8 || size == 24 ? 256 : 512;
    auto kernel = sweep<32 * size, threads>;
    // This warms the caches that outlast a launch. Fetching the code hardly shows in a long sweep, so one CU will do.
    kernel<<<kib <= 1024 ? cus : 1, threads>>>(out, buffer, shorter, 0);
    double rate = steady_rate(shorter, longer, [&](size_t sweeps) { kernel<<<cus, threads>>>(out, buffer, sweeps, 0); });
    report(rate * cus * kib * 1024);
  });
}
