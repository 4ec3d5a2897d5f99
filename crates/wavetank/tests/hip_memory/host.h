// The host's memory, as a GPU uses it.
#pragma once
#include "common.h"

inline void pinned() {
  int* data;
  HIP(hipHostMalloc(&data, 3 * MiB));
  gpu_number(data, 5);
  REQUIRE(counts_from(data, 5));
  HIP(hipHostFree(data));
}

inline void registered() {
  std::vector<int> data(COUNT + 1);
  int *host = data.data() + 1, *device;
  HIP(hipHostRegister(host, COUNT * sizeof(int), hipHostRegisterMapped));
  HIP(hipHostGetDevicePointer(reinterpret_cast<void**>(&device), host, 0));
  gpu_number(device, 6);
  REQUIRE(counts_from(host, 6));
  HIP(hipHostUnregister(host));
}

// The GPU keeps whatever the program keeps.
inline void reshaped() {
  int *pages = registered_pages(), *copy = device_memory();
  gpu_number(pages, 1);
  REQUIRE(munmap(pages + MiB / 8, MiB / 2) == 0);
  REQUIRE(mremap(pages, MiB / 2, MiB / 4, MREMAP_MAYMOVE) == pages);
  REQUIRE(munmap(pages + 1, 4096) == -1 && errno == EINVAL);
  REQUIRE(mprotect(pages, MiB / 4, PROT_READ) == 0);
  gpu_add(copy, pages, 1);
  REQUIRE(mprotect(pages, MiB / 4, PROT_NONE) == 0 && mprotect(pages, MiB / 4, PROT_READ | PROT_WRITE) == 0);
  gpu_add(pages, copy, 1);
  REQUIRE(counts_from(pages, 3));
}

inline void managed() {
  int* data;
  HIP(hipMallocManaged(&data, MiB));
  auto attribute = [&](hipMemRangeAttribute which, size_t bytes) {
    int value = 99;
    HIP(hipMemRangeGetAttribute(&value, sizeof value, which, data, bytes));
    return value;
  };
  for (int i = 0; i < COUNT; i++) data[i] = i;
  for (int place : {0, hipCpuDeviceId}) {
    HIP(hipMemPrefetchAsync(data, MiB, place));
    gpu_add(data, data, 2);
    REQUIRE(attribute(hipMemRangeAttributeLastPrefetchLocation, MiB) == place);
  }
  REQUIRE(counts_from(data, 4));

  HIP(hipMemAdvise(data, MiB / 2, hipMemAdviseSetReadMostly, 0));
  REQUIRE(attribute(hipMemRangeAttributeReadMostly, MiB / 2) == 1 && attribute(hipMemRangeAttributeReadMostly, MiB) == 0);
  HIP(hipMemAdvise(data, MiB / 2, hipMemAdviseSetPreferredLocation, 0));
  REQUIRE(attribute(hipMemRangeAttributePreferredLocation, MiB / 2) == 0);
  REQUIRE(attribute(hipMemRangeAttributePreferredLocation, MiB) == hipInvalidDeviceId);
  HIP(hipMemAdvise(data, MiB, hipMemAdviseSetAccessedBy, 0));
  REQUIRE(attribute(hipMemRangeAttributeAccessedBy, MiB) == 0);
  gpu_add(data, data, 1);
  REQUIRE(counts_from(data, 5));
  HIP(hipFree(data));
}

inline void unified() {
  hipDeviceProp_t gpu;
  HIP(hipGetDeviceProperties(&gpu, 0));
  std::printf("%s, integrated %d, pageable %d\n", gpu.gcnArchName, gpu.integrated, gpu.pageableMemoryAccess);
  static int global[COUNT];
  int stack[COUNT];
  for (size_t bytes : {sizeof stack, 64 * MiB}) {
    int* heap = static_cast<int*>(malloc(bytes));
    gpu_number(heap, 1);
    gpu_add(stack, heap, 1);
    gpu_add(global, stack, 1);
    REQUIRE(counts_from(heap, 1) && counts_from(stack, 2) && counts_from(global, 3));
    free(heap);
  }
  int* pages = fresh_pages();
  REQUIRE(munmap(pages, MiB) == 0);
  gpu_number(fresh_pages(pages), 4);
  REQUIRE(counts_from(pages, 4));
}
