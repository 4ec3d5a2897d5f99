#include "common.h"

// The pointers may alias, so each step of both loops goes to memory.
__global__ void along_rows(float *out, float *matrix, float *vector, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < n; j++) out[i] += matrix[i * n + j] * vector[j];
}

__global__ void down_columns(float *out, float *matrix, float *vector, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < n; j++) out[i] += matrix[j * n + i] * vector[j];
}

int main(int, char **argv) {
  size_t n = Arguments(argv, "usage: atax SIDE; prints microseconds").number();
  auto matrix = random_floats(n * n, 10), vector = random_floats(n, 10);
  float *device_matrix = on_device(matrix), *device_vector = on_device(vector);
  float *between = allocate<float>(n), *out = allocate<float>(n);
  double time = warm_microseconds([&] {
    check(hipMemset(between, 0, n * sizeof(float)));
    check(hipMemset(out, 0, n * sizeof(float)));
    along_rows<<<groups_for(n, 256), 256>>>(between, device_matrix, device_vector, n);
    down_columns<<<groups_for(n, 256), 256>>>(out, device_matrix, between, n);
  });

  std::vector<double> expected(n);
  for (size_t row = 0; row < n; row++) {
    double product = 0;
    for (size_t column = 0; column < n; column++) product += matrix[row * n + column] * vector[column];
    for (size_t column = 0; column < n; column++) expected[column] += matrix[row * n + column] * product;
  }
  auto result = download(out, n);
  for (size_t i = 0; i < n; i++) require_close(result[i], expected[i]);
  report(time);
}
