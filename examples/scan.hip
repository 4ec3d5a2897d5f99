// Running totals of an array of any length: scan each block, scan the blocks' totals, then add those back.
#include "example.h"

#include <numeric>

constexpr int BLOCK = 256;

__global__ void scan_blocks(int *values, int n, int *block_totals) {
  __shared__ int sums[BLOCK];
  int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
  sums[t] = i < n ? values[i] : 0;

  for (int distance = 1; distance < BLOCK; distance *= 2) {
    __syncthreads();
    int earlier = t >= distance ? sums[t - distance] : 0;
    __syncthreads();
    sums[t] += earlier;
  }
  if (i < n) values[i] = sums[t];
  if (t == BLOCK - 1) block_totals[blockIdx.x] = sums[t];
}

__global__ void add_earlier_blocks(int *values, int n, const int *scanned_totals) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (blockIdx.x > 0 && i < n) values[i] += scanned_totals[blockIdx.x - 1];
}

void scan(int *values, int n) {
  int blocks = blocks_for(n, BLOCK);
  DeviceArray<int> totals(blocks);
  scan_blocks<<<blocks, BLOCK>>>(values, n, totals);
  if (blocks > 1) {
    scan(totals, blocks);
    add_earlier_blocks<<<blocks, BLOCK>>>(values, n, totals);
  }
  HIP_CHECK(hipDeviceSynchronize());
}

int main() {
  const int n = 70'000;
  auto values = random_vector<int>(n, -50, 100);

  DeviceArray<int> device_values(values);
  scan(device_values, n);

  std::partial_sum(values.begin(), values.end(), values.begin());
  verify("running totals", device_values.to_host(), values);
}
