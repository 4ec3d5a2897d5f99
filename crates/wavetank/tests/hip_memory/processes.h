// Several processes.
#pragma once
#include <sys/prctl.h>

#include <csignal>
#include <utility>

#include "device.h"

struct Pipe {
  int ends[2];
  Pipe() { REQUIRE(pipe(ends) == 0); }
  template <class T> void send(T value) { REQUIRE(write(ends[1], &value, sizeof value) == sizeof value); }
  template <class T> T receive() {
    T value;
    if (ends[1] >= 0) close(std::exchange(ends[1], -1));
    REQUIRE(read(ends[0], &value, sizeof value) == sizeof value);
    return value;
  }
};

inline void ipc() {
  Pipe down, up;
  pid_t child = fork();
  if (child == 0) {
    // It must not outlive a test that fails.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int *small, *large;
    for (int** data : {&small, &large}) {
      auto handle = down.receive<hipIpcMemHandle_t>();
      HIP(hipIpcOpenMemHandle(reinterpret_cast<void**>(data), handle, hipIpcMemLazyEnablePeerAccess));
    }
    gpu_add(large, small, 1);
    up.send(true);
    // The pages outlive their maker's hold on them.
    down.receive<bool>();
    REQUIRE(copy_counts_from(large, 2));
    HIP(hipIpcCloseMemHandle(small));
    HIP(hipIpcCloseMemHandle(large));
    up.send(true);
    down.receive<bool>();
    std::exit(0);
  }
  device_memory();
  int *small = device_memory(), *large = device_memory(4 * MiB);
  gpu_number(small, 1);
  for (int* data : {small, large}) {
    hipIpcMemHandle_t handle;
    HIP(hipIpcGetMemHandle(&handle, data));
    down.send(handle);
  }
  up.receive<bool>();
  REQUIRE(copy_counts_from(large, 2));
  HIP(hipFree(large));
  gpu_number(device_memory(4 * MiB), 50);
  size_t while_shared = free_memory();
  down.send(true);
  up.receive<bool>();
  REQUIRE(free_memory() == while_shared + 4 * MiB);
  down.send(true);
  require_success_of(child);
}

inline pid_t start_self(const char* name) {
  pid_t child = fork();
  if (child == 0) _exit(execl("/proc/self/exe", "memory", name, nullptr));
  return child;
}

constexpr int INHERITED = 100;

// ROCm 7 marks a shared buffer with metadata, and the importer compares it. These are libdrm's calls for that.
struct Imported {
  int node = open("/dev/dri/renderD128", O_RDWR);
  struct { uint32_t handle = 0, flags = 0; int fd = INHERITED; } prime;
  struct { uint32_t handle, operation; uint64_t flags, tiling; uint32_t size, words[64]; } metadata{};

  Imported() { REQUIRE(ioctl(node, _IOWR('d', 0x2e, prime), &prime) == 0); }

  void exchange_metadata(uint32_t operation) {
    metadata.handle = prime.handle;
    metadata.operation = operation;
    REQUIRE(ioctl(node, _IOWR('d', 0x46, metadata), &metadata) == 0);
  }

  const int* map_to_host() {
    uint64_t description[4], offset = prime.handle;
    struct { uint32_t handle, describe; void* answer; } query{prime.handle, 0, description};
    REQUIRE(ioctl(node, _IOWR('d', 0x50, query), &query) == 0 && description[0] == CHUNK);
    REQUIRE(ioctl(node, _IOWR('d', 0x41, offset), &offset) == 0);
    return static_cast<int*>(mmap(nullptr, CHUNK, PROT_READ, MAP_SHARED, node, offset));
  }
};

inline void shared_chunk() {
  auto chunk = new_chunk();
  int* data = map_chunk(reserve(CHUNK), chunk);
  gpu_number(data, 1);
  REQUIRE(dup2(descriptor_of(chunk), INHERITED) == INHERITED);
  Imported own;
  own.metadata.size = 4;
  own.metadata.words[0] = 77;
  own.exchange_metadata(1);
  require_success_of(start_self("inherited_chunk"));
  REQUIRE(copy_counts_from(data, 3));
}

inline void inherited_chunk() {
  hipMemGenericAllocationHandle_t chunk;
  int fd = INHERITED;
  HIP(hipMemImportFromShareableHandle(&chunk, &fd, hipMemHandleTypePosixFileDescriptor));
  int* data = map_chunk(reserve(CHUNK), chunk);
  gpu_add(data, data, 2);
  Imported theirs;
  theirs.exchange_metadata(2);
  REQUIRE(theirs.metadata.size == 4 && theirs.metadata.words[0] == 77 && counts_from(theirs.map_to_host(), 3));
}

inline void children() {
  int *data = device_memory(), *pages = registered_pages();
  gpu_number(data, 1);
  pid_t child = fork();
  if (child == 0) _exit(munmap(pages, MiB));
  require_success_of(child);
  require_success_of(start_self("pinned"));
  gpu_add(pages, data, 1);
  REQUIRE(counts_from(pages, 2));
}

inline void killed() {
  int* data = device_memory(4 * MiB);
  hipIpcMemHandle_t handle;
  HIP(hipIpcGetMemHandle(&handle, data));
  start_churning(data);
  raise(SIGKILL);
}
