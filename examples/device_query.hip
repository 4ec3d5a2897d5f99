// Prints what HIP knows about the GPU, and checks that a kernel sees the same wave size.
#include "example.h"

__global__ void count_lanes(int *lanes) {
  int active = __popcll(__ballot(true));
  if (threadIdx.x == 0) *lanes = active;
}

int main() {
  hipDeviceProp_t gpu;
  HIP_CHECK(hipGetDeviceProperties(&gpu, 0));
  std::printf("name: %s\n", gpu.name);
  std::printf("architecture: %s\n", gpu.gcnArchName);
  std::printf("compute units: %d\n", gpu.multiProcessorCount);
  std::printf("clock: %d MHz\n", gpu.clockRate / 1000);
  std::printf("memory: %.0f GiB\n", std::ldexp(gpu.totalGlobalMem, -30));
  std::printf("L2 cache: %d KiB\n", gpu.l2CacheSize / 1024);
  std::printf("shared memory for a block: %zu KiB\n", gpu.sharedMemPerBlock / 1024);
  std::printf("threads in a block: %d\n", gpu.maxThreadsPerBlock);
  std::printf("threads in a wave: %d\n", gpu.warpSize);

  DeviceArray<int> lanes(1);
  count_lanes<<<1, gpu.maxThreadsPerBlock>>>(lanes);
  verify("wave size", lanes.to_host(), std::vector{gpu.warpSize});
}
