// Counts bytes. Each block counts in shared memory, where atomics are cheap, then adds its counts to the total.
#include "example.h"

constexpr int BINS = 256;

// Launched with one thread for each bin.
__global__ void histogram(const unsigned char *bytes, int n, unsigned *counts) {
  __shared__ unsigned block_counts[BINS];
  block_counts[threadIdx.x] = 0;
  __syncthreads();

  for (int i = blockIdx.x * BINS + threadIdx.x; i < n; i += gridDim.x * BINS) atomicAdd(&block_counts[bytes[i]], 1);
  __syncthreads();

  atomicAdd(&counts[threadIdx.x], block_counts[threadIdx.x]);
}

int main() {
  const int n = 250'000;
  auto bytes = random_vector<unsigned char>(n, 0, BINS);

  DeviceArray<unsigned char> device_bytes(bytes);
  DeviceArray<unsigned> counts(BINS);
  histogram<<<32, BINS>>>(device_bytes, n, counts);

  std::vector<unsigned> expected(BINS);
  for (unsigned char byte : bytes) expected[byte]++;
  verify("histogram", counts.to_host(), expected);
}
