// Sums an array in three levels: shuffles within a wave, shared memory within a block, an atomic across blocks.
#include "example.h"

#include <numeric>

constexpr int BLOCK = 256;

// Lane 0 gets the sum of the wave's values.
__device__ int wave_sum(int value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_down(value, distance);
  return value;
}

__global__ void sum(const int *values, int n, int *total) {
  __shared__ int wave_sums[BLOCK / 32];
  int lane = threadIdx.x % warpSize, wave = threadIdx.x / warpSize;

  int mine = 0;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) mine += values[i];
  mine = wave_sum(mine);
  if (lane == 0) wave_sums[wave] = mine;
  __syncthreads();

  if (wave == 0) {
    int block_sum = wave_sum(lane < BLOCK / warpSize ? wave_sums[lane] : 0);
    if (lane == 0) atomicAdd(total, block_sum);
  }
}

int main() {
  const int n = 300'001;
  auto values = random_vector<int>(n, -1000, 3000);

  DeviceArray<int> device_values(values), total(1);
  sum<<<64, BLOCK>>>(device_values, n, total);

  verify("sum", total.to_host(), std::vector{std::accumulate(values.begin(), values.end(), 0)});
}
