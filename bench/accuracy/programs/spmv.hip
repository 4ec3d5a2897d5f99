#include "common.h"

__global__ void multiply(float *__restrict__ out, const int *__restrict__ starts, const int *__restrict__ columns,
                         const float *__restrict__ values, const float *__restrict__ vector, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  int start = starts[row], end = starts[row + 1];
  float sum = 0;
  for (int entry = start; entry < end; entry++) sum += values[entry] * vector[columns[entry]];
  out[row] = sum;
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: spmv ROWS ENTRIES_IN_A_ROW; prints microseconds");
  size_t n = arguments.number(), per_row = arguments.number();
  auto columns = tabulate<int>(n * per_row, [&](size_t entry) { return (entry / per_row + entry % per_row) % n; });
  auto values = random_floats(n * per_row, 1), vector = random_floats(n, 1);
  int *starts = on_device(tabulate<int>(n + 1, [&](size_t row) { return row * per_row; }));
  int *device_columns = on_device(columns);
  float *device_values = on_device(values), *device_vector = on_device(vector), *out = allocate<float>(n);
  double time = warm_microseconds(
      [&] { multiply<<<groups_for(n, 256), 256>>>(out, starts, device_columns, device_values, device_vector, n); });

  auto result = download(out, n);
  for (size_t row = 0; row < n; row++) {
    double sum = 0;
    for (size_t entry = row * per_row; entry < (row + 1) * per_row; entry++)
      sum += values[entry] * vector[columns[entry]];
    require_close(result[row], sum);
  }
  report(time);
}
