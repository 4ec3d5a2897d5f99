#pragma once
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "../hip/check.h"

constexpr size_t MiB = 1 << 20;
constexpr int COUNT = 3000;

__global__ void number(int* data, int first) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < COUNT) data[i] = first + i;
}

__global__ void add(int* to, const int* from, int amount) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < COUNT) to[i] = from[i] + amount;
}

// Never ends. It sets the flag once it has touched the data.
__global__ void churn(volatile int* data, volatile int* started) {
  for (;;) {
    for (int i = 0; i < 1000; i++) data[i] = i;
    *started = 1;
  }
}

inline void gpu_number(int* data, int first) {
  number<<<COUNT / 256 + 1, 256>>>(data, first);
  HIP(hipDeviceSynchronize());
}

inline void gpu_add(int* to, const int* from, int amount) {
  add<<<COUNT / 256 + 1, 256>>>(to, from, amount);
  HIP(hipDeviceSynchronize());
}

inline void start_churning(int* data) {
  int* started;
  HIP(hipHostMalloc(&started, sizeof(int)));
  *started = 0;
  churn<<<1, 1>>>(data, started);
  while (!*static_cast<volatile int*>(started)) usleep(100);
}

inline bool counts_from(const int* host, int first) {
  for (int i = 0; i < COUNT; i++)
    if (host[i] != first + i) return false;
  return true;
}

inline bool copy_counts_from(const int* device, int first) {
  std::vector<int> host(COUNT);
  HIP(hipMemcpy(host.data(), device, COUNT * sizeof(int), hipMemcpyDeviceToHost));
  return counts_from(host.data(), first);
}

inline int* device_memory(size_t bytes = COUNT * sizeof(int)) {
  int* data;
  HIP(hipMalloc(&data, bytes));
  return data;
}

inline int* fresh_pages(void* at = nullptr, int flags = 0) {
  void* pages = mmap(at, MiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  REQUIRE(pages != MAP_FAILED && (!at || pages == at));
  return static_cast<int*>(pages);
}

inline int* registered_pages() {
  int* pages = fresh_pages();
  HIP(hipHostRegister(pages, MiB, hipHostRegisterDefault));
  return pages;
}

inline size_t free_memory() {
  size_t free, total;
  HIP(hipMemGetInfo(&free, &total));
  return free;
}

inline void require_success_of(pid_t child) {
  int status;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
