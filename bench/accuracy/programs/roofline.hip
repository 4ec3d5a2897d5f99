// Streams two arrays, with a number of dependent steps, which is among CONSTANTS, on each pair of elements.
#include "common.h"

constexpr size_t SHARE = 1024000;

template <int Steps> __global__ void mix(float *out, const float *as, const float *bs, int elements) {
  size_t first = SHARE * blockIdx.x + threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int j = 0; j < elements; j += 2) {
    float a = as[first + 256 * j], b = bs[first + 256 * j];
    float one = a - b, other = as[first + 256 * (j + 1)] - bs[first + 256 * (j + 1)];
#pragma unroll
    for (int step = 0; step < Steps; step++) one = one * a - b, other = other * a - b;
    sum += one + other;
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: roofline STEPS WORKGROUPS SHORTER LONGER; lengths are in elements of a thread; prints GB/s");
  size_t steps = arguments.number(), workgroups = arguments.number();
  size_t shorter = arguments.number(), longer = arguments.number(), used = 0;
  float *a = allocate<float>(SHARE * workgroups), *b = allocate<float>(SHARE * workgroups);
  float *out = allocate<float>(workgroups);
  as_constant<CONSTANTS>(steps, [&](auto constant) {
    auto launch = [&](size_t elements) {
      mix<constant><<<workgroups, 256>>>(out, a + used, b + used, elements);
      used += 256 * elements;
    };
    launch(0);
    report(steady_rate(shorter, longer, launch) * workgroups * 256 * 2 * sizeof(float));
  });
}
