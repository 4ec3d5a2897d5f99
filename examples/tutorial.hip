// A matrix transpose, made faster in three steps. Each mends what a profile finds in the one before: see docs/tutorial.md.
#include "example.h"

constexpr int SIZE = 2048, TILE = 32;

// Each thread moves one element.
__global__ void step0_naive(const float *in, float *out) {
  int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  out[column * SIZE + row] = in[row * SIZE + column];
}

// The tile is turned over in shared memory, so that both the reads and the writes go along rows.
__global__ void step1_tiled(const float *in, float *out) {
  __shared__ float tile[TILE][TILE];
  int top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[(top + y) * SIZE + left + x];
  __syncthreads();
  out[(left + y) * SIZE + top + x] = tile[x][y];
}

// One more column spreads each column of the tile over all the banks.
__global__ void step2_padded(const float *in, float *out) {
  __shared__ float tile[TILE][TILE + 1];
  int top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[(top + y) * SIZE + left + x];
  __syncthreads();
  out[(left + y) * SIZE + top + x] = tile[x][y];
}

// Each thread moves several elements, so there are fewer waves to start, and each has more loads in flight.
constexpr int EACH = 4, ROWS = TILE / EACH;

__global__ void step3_batched(const float *in, float *out) {
  __shared__ float tile[TILE][TILE + 1];
  int top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x, y = threadIdx.y;
  for (int i = 0; i < TILE; i += ROWS) tile[y + i][x] = in[(top + y + i) * SIZE + left + x];
  __syncthreads();
  for (int i = 0; i < TILE; i += ROWS) out[(left + y + i) * SIZE + top + x] = tile[x][y + i];
}

int main() {
  auto matrix = random_vector<float>(SIZE * SIZE, -1, 1);
  std::vector<float> expected(SIZE * SIZE);
  for (int i = 0; i < SIZE * SIZE; i++) expected[i % SIZE * SIZE + i / SIZE] = matrix[i];

  // Each step has arrays of its own, so that none finds its input left in a cache by the one before.
  auto check = [&](const char *name, auto kernel, int rows) {
    DeviceArray<float> in(matrix), out(SIZE * SIZE);
    kernel<<<dim3(SIZE / TILE, SIZE / TILE), dim3(TILE, rows)>>>(in, out);
    verify(name, out.to_host(), expected);
  };
  check("step0_naive", step0_naive, TILE);
  check("step1_tiled", step1_tiled, TILE);
  check("step2_padded", step2_padded, TILE);
  check("step3_batched", step3_batched, ROWS);
}
