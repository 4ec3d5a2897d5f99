// Each workgroup reads one of the buffer's interleaved shares of 512 KiB, once.
#include "common.h"

__global__ void read_share(double *out, const double *buffer, unsigned shares) {
  double sum = 0;
  for (unsigned j = 0; j < 32; j++) {
    size_t i = size_t(2048) * (shares * j + blockIdx.x % shares) + threadIdx.x;
    sum += buffer[i] * buffer[i + 1024];
  }
  // Never true, but it keeps the loads.
  if (sum == -77.25) out[threadIdx.x] = sum;
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: bandwidth_l2 KIB WARM_UP SHORTER LONGER; lengths are in workgroups; prints GB/s");
  size_t kib = arguments.number(), warm_up = arguments.number();
  size_t shorter = arguments.number(), longer = arguments.number();
  double *buffer = allocate<double>(128 * kib), *out = allocate<double>(1024);
  auto launch = [&](size_t workgroups) { read_share<<<workgroups, 1024>>>(out, buffer, kib / 512); };
  launch(warm_up);
  report(steady_rate(shorter, longer, launch) * 512 * 1024);
}
