// Transposes a matrix through shared memory, so that both the reads and the writes are contiguous.
#include "example.h"

constexpr int TILE = 32, ROWS_AT_ONCE = 8;

__global__ void transpose(const float *in, float *out, int height, int width) {
  // The extra column spreads each column of the tile over all the memory banks.
  __shared__ float tile[TILE][TILE + 1];
  int top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x;

  for (int y = threadIdx.y; y < TILE; y += ROWS_AT_ONCE)
    if (top + y < height && left + x < width) tile[y][x] = in[(top + y) * width + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < TILE; y += ROWS_AT_ONCE)
    if (left + y < width && top + x < height) out[(left + y) * height + top + x] = tile[x][y];
}

int main() {
  const int height = 300, width = 200;
  auto matrix = random_vector<float>(height * width, -1, 1);

  DeviceArray<float> in(matrix), out(height * width);
  dim3 grid(blocks_for(width, TILE), blocks_for(height, TILE));
  transpose<<<grid, dim3(TILE, ROWS_AT_ONCE)>>>(in, out, height, width);

  std::vector<float> expected(height * width);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) expected[x * height + y] = matrix[y * width + x];
  verify("transpose", out.to_host(), expected);
}
