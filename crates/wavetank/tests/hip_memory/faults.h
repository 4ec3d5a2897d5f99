// Each of these must end in a fault report.
#pragma once
#include <dlfcn.h>

#include "device.h"

template <class Removal> void remove_under_a_kernel(int* data, Removal removal) {
  start_churning(data);
  removal(data);
  HIP(hipDeviceSynchronize());
}

inline void unmapped() { remove_under_a_kernel(registered_pages(), [](int* data) { munmap(data, MiB); }); }

inline void replaced() { remove_under_a_kernel(registered_pages(), [](int* data) { fresh_pages(data, MAP_FIXED); }); }

inline void moved() {
  remove_under_a_kernel(registered_pages(), [](int* data) {
    mremap(data, MiB, MiB, MREMAP_MAYMOVE | MREMAP_FIXED, fresh_pages());
  });
}

inline void protected_registered() {
  remove_under_a_kernel(registered_pages(), [](int* data) { mprotect(data, MiB, PROT_READ); });
}

inline void protected_pinned() {
  int* data;
  HIP(hipHostMalloc(&data, 4 * MiB));
  remove_under_a_kernel(data, [](int* data) { mprotect(data, MiB, PROT_NONE); });
}

inline void unmapped_device() { remove_under_a_kernel(device_memory(4 * MiB), [](int* data) { munmap(data, MiB); }); }

// hipFree would wait for the kernel.
inline void freed() {
  auto free_now = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_DEFAULT, "hsa_amd_memory_pool_free"));
  remove_under_a_kernel(device_memory(4 * MiB), free_now);
}

inline void address_reused() {
  int* pages = registered_pages();
  gpu_number(pages, 0);
  HIP(hipHostUnregister(pages));
  munmap(pages, MiB);
  gpu_number(fresh_pages(pages), 0);
}

inline void chunk_without_access() {
  int* at = reserve(CHUNK);
  HIP(hipMemMap(at, CHUNK, 0, new_chunk(), 0));
  gpu_number(at, 0);
}

inline void chunk_unmapped() {
  int* at = map_chunk(reserve(CHUNK), new_chunk());
  HIP(hipMemUnmap(at, CHUNK));
  gpu_number(at, 0);
}

inline void chunk_read_only() { gpu_number(map_read_only(new_chunk()), 0); }

inline void peer_without_access() {
  int* data = device_memory(4 * MiB);
  HIP(hipSetDevice(1));
  gpu_number(data, 0);
}

inline void wild() { gpu_number(reinterpret_cast<int*>(0x1234000), 0); }
