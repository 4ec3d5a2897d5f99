#include "common.h"

__global__ void add(float *__restrict__ sum, const float *__restrict__ a, const float *__restrict__ b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}

int main(int, char **argv) {
  size_t n = Arguments(argv, "usage: vectoradd ELEMENTS; prints microseconds").number();
  float *a = on_device(tabulate<float>(n, [](size_t i) { return i; }));
  float *b = on_device(tabulate<float>(n, [](size_t i) { return 100 * i; }));
  float *sum = allocate<float>(n);
  double time = warm_microseconds([&] { add<<<groups_for(n, 256), 256>>>(sum, a, b, n); });
  auto result = download(sum, n);
  for (size_t i = 0; i < n; i++) require_close(result[i], 101.0 * i);
  report(time);
}
