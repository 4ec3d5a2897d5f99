// Sorts with a bitonic network. Steps that stay within a block run in dynamic shared memory, the rest in global.
#include "example.h"

constexpr unsigned BLOCK = 512;

// Orders element `i` and its partner `distance` away. Runs of length `run` rise and fall in turn.
__device__ void order(unsigned *keys, unsigned i, unsigned global_i, unsigned run, unsigned distance) {
  unsigned partner = i ^ distance;
  if (partner < i) return;
  unsigned a = keys[i], b = keys[partner];
  bool rising = (global_i & run) == 0;
  keys[i] = rising ? min(a, b) : max(a, b);
  keys[partner] = rising ? max(a, b) : min(a, b);
}

__global__ void far_step(unsigned *keys, unsigned run, unsigned distance) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  order(keys, i, i, run, distance);
}

__global__ void near_steps(unsigned *keys, unsigned run, unsigned distance) {
  extern __shared__ unsigned block_keys[];
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  block_keys[threadIdx.x] = keys[i];
  __syncthreads();
  for (; distance > 0; distance /= 2) {
    order(block_keys, threadIdx.x, i, run, distance);
    __syncthreads();
  }
  keys[i] = block_keys[threadIdx.x];
}

int main() {
  const unsigned n = 1 << 13;
  auto keys = random_vector<unsigned>(n, 0, 4e9);

  DeviceArray<unsigned> device_keys(keys);
  for (unsigned run = 2; run <= n; run *= 2) {
    unsigned distance = run / 2;
    for (; distance >= BLOCK; distance /= 2) far_step<<<n / BLOCK, BLOCK>>>(device_keys, run, distance);
    near_steps<<<n / BLOCK, BLOCK, BLOCK * sizeof(unsigned)>>>(device_keys, run, distance);
  }

  std::sort(keys.begin(), keys.end());
  verify("sorted keys", device_keys.to_host(), keys);
}
