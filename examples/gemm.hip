// Matrix multiplication, with tiles of both inputs staged in shared memory (the LDS).
#include "example.h"

constexpr int TILE = 16;

// c (m x n) = a (m x k) * b (k x n), all row-major. The sizes need not be multiples of the tile.
__global__ void gemm(const float *a, const float *b, float *c, int m, int n, int k) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;

  float sum = 0;
  for (int start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < TILE; i++) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

int main() {
  const int m = 120, n = 136, k = 100;
  auto a = random_vector<float>(m * k, -1, 1), b = random_vector<float>(k * n, -1, 1);

  DeviceArray<float> device_a(a), device_b(b), c(m * n);
  gemm<<<dim3(blocks_for(n, TILE), blocks_for(m, TILE)), dim3(TILE, TILE)>>>(device_a, device_b, c, m, n, k);

  std::vector<double> expected(m * n);
  for (int row = 0; row < m; row++)
    for (int i = 0; i < k; i++)
      for (int column = 0; column < n; column++) expected[row * n + column] += a[row * k + i] * b[i * n + column];
  verify("matrix product", c.to_host(), expected, 1e-5);
}
