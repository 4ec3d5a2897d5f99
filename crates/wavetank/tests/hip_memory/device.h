// The GPUs' own memory.
#pragma once
#include <dirent.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <fstream>

#include "common.h"

inline void pools() {
  hipStream_t stream;
  HIP(hipStreamCreate(&stream));
  hipMemPoolProps properties{};
  properties.allocType = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  hipMemPool_t pool;
  HIP(hipMemPoolCreate(&pool, &properties));
  int* result = device_memory();
  for (int round = 0; round < 4; round++) {
    int *first, *second;
    HIP(hipMallocAsync(&first, (round + 1) * MiB, stream));
    HIP(hipMallocFromPoolAsync(&second, 3 * MiB, pool, stream));
    number<<<COUNT / 256 + 1, 256, 0, stream>>>(first, round);
    add<<<COUNT / 256 + 1, 256, 0, stream>>>(second, first, 10);
    HIP(hipFreeAsync(first, stream));
    add<<<COUNT / 256 + 1, 256, 0, stream>>>(result, second, 100);
    HIP(hipFreeAsync(second, stream));
    HIP(hipStreamSynchronize(stream));
    REQUIRE(copy_counts_from(result, round + 110));
  }
  HIP(hipMemPoolTrimTo(pool, 0));
  HIP(hipMemPoolDestroy(pool));
}

constexpr size_t CHUNK = 2 * MiB;

inline hipMemGenericAllocationHandle_t new_chunk() {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
  properties.location = {hipMemLocationTypeDevice, 0};
  hipMemGenericAllocationHandle_t chunk;
  HIP(hipMemCreate(&chunk, CHUNK, &properties, 0));
  return chunk;
}

inline int* reserve(size_t bytes) {
  void* addresses;
  HIP(hipMemAddressReserve(&addresses, bytes, 0, nullptr, 0));
  return static_cast<int*>(addresses);
}

inline int* map_chunk(int* at, hipMemGenericAllocationHandle_t chunk) {
  hipMemAccessDesc access{{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
  HIP(hipMemMap(at, CHUNK, 0, chunk, 0));
  HIP(hipMemSetAccess(at, CHUNK, &access, 1));
  return at;
}

inline int descriptor_of(hipMemGenericAllocationHandle_t chunk) {
  int fd;
  HIP(hipMemExportToShareableHandle(&fd, chunk, hipMemHandleTypePosixFileDescriptor, 0));
  return fd;
}

// ROCm 6.3 asks for all rights whatever the program says, so this makes the calls that later releases make.
inline int* map_read_only(hipMemGenericAllocationHandle_t chunk) {
  int node = open("/dev/dri/renderD128", O_RDWR), *at = reserve(CHUNK);
  struct { uint32_t handle, flags; int fd; } prime{0, 0, descriptor_of(chunk)};
  REQUIRE(lseek(prime.fd, 0, SEEK_END) == CHUNK && ioctl(node, _IOWR('d', 0x2e, prime), &prime) == 0);
  struct { uint32_t handle, pad, map = 1, readable = 2; void* at; uint64_t offset, size; } request{prime.handle};
  request.at = at;
  request.size = CHUNK;
  REQUIRE(ioctl(node, _IOWR('d', 0x48, request), &request) == 0);
  return at;
}

inline void virtual_memory() {
  gpu_number(device_memory(), 0);
  int *first = reserve(3 * CHUNK), *second = first + CHUNK / 4, *third = second + CHUNK / 4;
  auto one = new_chunk(), other = new_chunk();
  map_chunk(first, one);
  map_chunk(second, other);
  map_chunk(third, one);
  gpu_number(second - COUNT / 2, 7);
  REQUIRE(copy_counts_from(second - COUNT / 2, 7));
  gpu_number(first, 8);
  REQUIRE(copy_counts_from(third, 8));
  HIP(hipMemUnmap(first, CHUNK));
  gpu_add(map_chunk(first, other), third, 1);
  REQUIRE(copy_counts_from(second, 9));

  size_t before = free_memory();
  for (int* at : {first, second, third}) HIP(hipMemUnmap(at, CHUNK));
  HIP(hipMemRelease(one));
  HIP(hipMemRelease(other));
  HIP(hipMemAddressFree(first, 3 * CHUNK));
  REQUIRE(free_memory() == before + 2 * CHUNK);

  auto constant = new_chunk();
  int *writable = map_chunk(reserve(CHUNK), constant), *copy = device_memory();
  gpu_number(writable, 10);
  gpu_add(copy, map_read_only(constant), 1);
  REQUIRE(copy_counts_from(copy, 11));
}

inline void exhaustion() {
  size_t free = free_memory();
  void* more;
  REQUIRE(hipMalloc(&more, free + 2 * MiB) == hipErrorOutOfMemory);
  int* most = device_memory(free / 4 * 3);
  REQUIRE(hipMalloc(&more, free / 2) == hipErrorOutOfMemory);
  gpu_number(most + free / 8, 1);
  REQUIRE(copy_counts_from(most + free / 8, 1));
  HIP(hipFree(most));
  HIP(hipMalloc(&more, free / 2));
}

inline void peers() {
  int *first = device_memory(), can = 0;
  gpu_number(first, 1);
  HIP(hipSetDevice(1));
  size_t before = free_memory();
  int* second = device_memory(4 * MiB);
  REQUIRE(free_memory() == before - 4 * MiB);
  HIP(hipMemcpyPeer(second, 1, first, 0, COUNT * sizeof(int)));
  gpu_add(second, second, 1);
  REQUIRE(copy_counts_from(second, 2));

  HIP(hipDeviceCanAccessPeer(&can, 1, 0));
  REQUIRE(can);
  HIP(hipDeviceEnablePeerAccess(0, 0));
  gpu_add(first, second, 1);
  HIP(hipSetDevice(0));
  REQUIRE(copy_counts_from(first, 3));
  int* later = device_memory(4 * MiB);
  HIP(hipSetDevice(1));
  gpu_add(later, first, 1);
  REQUIRE(copy_counts_from(later, 4));
}

// Prints the PCI bus of each GPU, after using it.
inline void visible() {
  int count, bus;
  HIP(hipGetDeviceCount(&count));
  for (int gpu = 0; gpu < count; gpu++) {
    HIP(hipSetDevice(gpu));
    int* data = device_memory();
    gpu_number(data, gpu);
    REQUIRE(copy_counts_from(data, gpu));
    HIP(hipDeviceGetAttribute(&bus, hipDeviceAttributePciBusId, gpu));
    std::printf("%d ", bus);
  }
}

struct Usage {
  long resident_pages = 0, descriptors = 0, mappings = 0;
  struct stat memory_file;

  Usage() {
    std::ifstream("/proc/self/statm") >> resident_pages >> resident_pages;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) mappings++;
    DIR* folder = opendir("/proc/self/fd");
    while (readdir(folder)) descriptors++;
    closedir(folder);
    int device = open("/dev/kfd", O_RDWR);
    REQUIRE(fstat(device, &memory_file) == 0);
    close(device);
  }
};

inline void cycles() {
  auto repeat = [](int times) {
    for (int i = 0; i < times; i++) {
      int *data = device_memory((3 + i % 5) * MiB), *other;
      REQUIRE(data[i % 1000] == 0);
      data[i % 1000] = 1;
      hipIpcMemHandle_t handle;
      if (i % 10 == 0) HIP(hipIpcGetMemHandle(&handle, data));
      HIP(hipFree(data));
      if (i % 10 != 0) continue;
      HIP(hipHostMalloc(&other, 3 * MiB));
      HIP(hipHostFree(other));
      HIP(hipHostUnregister(other = registered_pages()));
      munmap(other, MiB);
    }
  };
  repeat(500);
  Usage before;
  repeat(10000);
  Usage after;
  REQUIRE(after.descriptors == before.descriptors && after.mappings < before.mappings + 10);
  REQUIRE(after.resident_pages < before.resident_pages + 256);
  REQUIRE(after.memory_file.st_size == before.memory_file.st_size);
  REQUIRE(after.memory_file.st_blocks == before.memory_file.st_blocks);
}
