// The first GPU program: one thread for each element.
#include "example.h"

__global__ void add(const float *a, const float *b, float *sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}

int main() {
  const int n = 100'000;
  auto a = random_vector<float>(n, -1, 1), b = random_vector<float>(n, -1, 1);

  DeviceArray<float> device_a(a), device_b(b), sum(n);
  add<<<blocks_for(n, 256), 256>>>(device_a, device_b, sum, n);

  std::vector<float> expected(n);
  for (int i = 0; i < n; i++) expected[i] = a[i] + b[i];
  verify("vector sum", sum.to_host(), expected);
}
