// Prints what the runtime says about the GPUs, and checks what it allows without running a kernel.
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <fcntl.h>

#include "check.h"

int main() {
  int count = 0;
  HIP(hipGetDeviceCount(&count));
  hipDeviceProp_t gpu;
  HIP(hipGetDeviceProperties(&gpu, count - 1));
  std::printf("%d x %s, %s, %d CUs, %zu GiB, %d MHz, %d KiB of L2\n", count, gpu.name, gpu.gcnArchName,
              gpu.multiProcessorCount, gpu.totalGlobalMem >> 30, gpu.clockRate / 1000, gpu.l2CacheSize >> 10);
  std::fflush(stdout);

  int wall_clock_kilohertz;
  HIP(hipDeviceGetAttribute(&wall_clock_kilohertz, hipDeviceAttributeWallClockRate, 0));
  REQUIRE(wall_clock_kilohertz == 100'000);

  void *first, *second;
  size_t most = gpu.totalGlobalMem / 4 * 3;
  HIP(hipMalloc(&first, most));
  REQUIRE(hipMalloc(&second, most) == hipErrorOutOfMemory);
  HIP(hipFree(first));
  HIP(hipMalloc(&second, most));

  if (fork() == 0) _exit(open("/dev/kfd", O_RDWR) == -1 && errno == ENODEV ? 0 : 1);
  int status;
  REQUIRE(wait(&status) > 0 && status == 0);
}
