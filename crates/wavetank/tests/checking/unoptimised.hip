// Bugs whose instructions, at -O0, lie in functions of HIP's headers.
#include <hip/hip_runtime.h>

__device__ int descend(int depth) { return depth ? descend(depth - 1) + 1 : 0; }

__global__ void count(int* counters) {
  atomicAdd(counters + descend(5) - 5, 1);
  atomicAdd(counters + 1, 1);  // <- out-of-bounds
  atomicAdd(counters + 2, 1);  // <- out-of-bounds
  __syncthreads();
  if (threadIdx.x < 64) __syncthreads();  // <- barrier
}

int main() {
  int* counters;
  if (hipMalloc(&counters, 4) || hipMemset(counters, 0, 4)) return 3;
  count<<<1, 128>>>(counters);
  return hipDeviceSynchronize();
}
