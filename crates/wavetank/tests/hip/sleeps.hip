// A thread that waits for a kernel must sleep, and leave its core to the workers. The kernel ends only once it does.
#include <unistd.h>

#include <fstream>
#include <functional>
#include <string>
#include <thread>

#include "check.h"

__global__ void await(int *flag) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) __builtin_amdgcn_s_sleep(1);
}

bool main_thread_sleeps() {
  std::string stat;
  std::getline(std::ifstream("/proc/self/stat"), stat);
  return stat[stat.rfind(')') + 2] == 'S';
}

int main() {
  int *flag, *on_device, copy;
  hipEvent_t event;
  hipStream_t stream;
  HIP(hipHostMalloc(&flag, sizeof *flag, hipHostMallocCoherent));
  HIP(hipMalloc(&on_device, sizeof copy));
  HIP(hipEventCreate(&event));
  HIP(hipStreamCreate(&stream));
  std::function<hipError_t()> waits[] = {
      [&] { return hipDeviceSynchronize(); },
      [&] { return hipStreamSynchronize(stream); },
      [&] { return hipEventSynchronize(event); },
      [&] { return hipMemcpy(&copy, on_device, sizeof copy, hipMemcpyDeviceToHost); },
  };
  for (auto &wait : waits) {
    *flag = 0;
    await<<<1, 1, 0, stream>>>(flag);
    HIP(hipEventRecord(event, stream));
    std::thread watcher([&] {
      for (int in_a_row = 0; in_a_row < 10; usleep(1000)) in_a_row = main_thread_sleeps() ? in_a_row + 1 : 0;
      __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    });
    HIP(wait());
    watcher.join();
    std::puts("slept");
    std::fflush(stdout);
  }
}
