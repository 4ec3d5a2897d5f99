// A sparse matrix times a vector. Rows differ in length, so lanes diverge, and their reads are scattered.
#include "example.h"

// Compressed sparse rows: row r has the entries from row_starts[r] up to row_starts[r + 1].
struct SparseMatrix {
  int rows;
  const int *row_starts, *columns;
  const float *values;
};

__global__ void multiply(SparseMatrix matrix, const float *x, float *y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= matrix.rows) return;
  float sum = 0;
  for (int i = matrix.row_starts[row]; i < matrix.row_starts[row + 1]; i++)
    sum += matrix.values[i] * x[matrix.columns[i]];
  y[row] = sum;
}

int main() {
  const int n = 5000;
  std::vector<int> row_starts{0};
  for (int length : random_vector<int>(n, 0, 40)) row_starts.push_back(row_starts.back() + length);
  auto columns = random_vector<int>(row_starts.back(), 0, n);
  auto values = random_vector<float>(row_starts.back(), -1, 1), x = random_vector<float>(n, -1, 1);

  DeviceArray<int> device_starts(row_starts), device_columns(columns);
  DeviceArray<float> device_values(values), device_x(x), y(n);
  multiply<<<blocks_for(n, 256), 256>>>({n, device_starts, device_columns, device_values}, device_x, y);

  std::vector<double> expected(n);
  for (int row = 0; row < n; row++)
    for (int i = row_starts[row]; i < row_starts[row + 1]; i++) expected[row] += values[i] * x[columns[i]];
  verify("sparse product", y.to_host(), expected, 1e-5);
}
