// Runs kernels that are worth watching. With an argument, the last one never ends.
#include <unistd.h>

#include "check.h"

__global__ void square(float *values) { values[threadIdx.x] = (threadIdx.x + 0.5f) * (threadIdx.x + 0.5f); }

__global__ void stuck(int *flag) {
  if (threadIdx.x < 64) {
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {}  // The test looks for this loop.
  }
  __syncthreads();
  flag[1] = 1;
}

int main(int argc, char **) {
  float *values;
  HIP(hipMalloc(&values, 512));
  for (int launch = 0; launch < 3; launch++) square<<<2, 128>>>(values);
  HIP(hipMemset(values, 0, 8));
  HIP(hipDeviceSynchronize());
  if (argc > 1) {
    stuck<<<1, 256>>>(reinterpret_cast<int *>(values));
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    HIP(hipDeviceSynchronize());
  }
}
