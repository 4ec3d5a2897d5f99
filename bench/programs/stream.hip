// For each line read, launches as many empty kernels as the argument says, waits for them, and prints the status.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

__global__ void empty() {}

int main(int, char **arguments) {
  int count = std::atoi(arguments[1]);
  while (std::getchar() != EOF) {
    for (int i = 0; i < count; i++) empty<<<1, 256>>>();
    hipError_t launched = hipGetLastError();
    std::puts(hipGetErrorName(launched == hipSuccess ? hipDeviceSynchronize() : launched));
    std::fflush(stdout);
  }
}
