// Streams, events, graphs, callbacks, copies and fills, and what must hold up over a long run.
#include <dirent.h>

#include <fstream>
#include <numeric>
#include <thread>

#include "common.h"

__global__ void step(unsigned *value, unsigned addend) { *value = 3 * *value + addend; }

__global__ void await(int *flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) {}
}

__global__ void raise_flag(int *flag) { __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM); }

hipStream_t new_stream() {
  hipStream_t stream;
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

void blocking() { HIP(hipSetDeviceFlags(hipDeviceScheduleBlockingSync)); }

// One stream is held up by a kernel while another copies, computes, and finally releases it.
void independence() {
  int *flag = on_device<int>({0});
  unsigned *value = on_device<unsigned>({1}), *pinned;
  HIP(hipHostMalloc(&pinned, 4));
  hipStream_t held = new_stream(), moving = new_stream();
  hipEvent_t released;
  HIP(hipEventCreate(&released));
  await<<<1, 64, 0, held>>>(flag);
  HIP(hipEventRecord(released, held));
  step<<<1, 1, 0, moving>>>(value, 4);
  HIP(hipMemcpyAsync(pinned, value, 4, hipMemcpyDeviceToHost, moving));
  HIP(hipStreamSynchronize(moving));
  REQUIRE(*pinned == 7 && hipStreamQuery(held) == hipErrorNotReady && hipEventQuery(released) == hipErrorNotReady);
  raise_flag<<<1, 1, 0, moving>>>(flag);
  HIP(hipEventSynchronize(released));
}

void events() {
  int *flag;
  HIP(hipHostMalloc(&flag, 4));
  *flag = 0;
  unsigned *value = on_device<unsigned>({1});
  hipStream_t first = new_stream(), second = new_stream();
  hipEvent_t start, stop;
  HIP(hipEventCreate(&start));
  HIP(hipEventCreateWithFlags(&stop, hipEventBlockingSync));
  HIP(hipEventRecord(start, first));
  await<<<1, 1, 0, first>>>(flag);
  step<<<1, 1, 0, first>>>(value, 1);
  HIP(hipEventRecord(stop, first));
  HIP(hipStreamWaitEvent(second, stop, 0));
  step<<<1, 1, 0, second>>>(value, 2);
  HIP(hipEventSynchronize(start));
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  HIP(hipStreamSynchronize(second));
  float milliseconds;
  HIP(hipEventElapsedTime(&milliseconds, start, stop));
  REQUIRE(on_host(value, 1)[0] == 14 && milliseconds >= 25);
}

void callbacks() {
  unsigned *value;
  HIP(hipHostMalloc(&value, 4));
  *value = 1;
  hipStream_t stream = new_stream();
  step<<<1, 1, 0, stream>>>(value, 1);
  HIP(hipStreamAddCallback(stream, [](hipStream_t, hipError_t, void *at) { *(unsigned *)at += 10; }, value, 0));
  step<<<1, 1, 0, stream>>>(value, 2);
  HIP(hipLaunchHostFunc(stream, [](void *at) { *(unsigned *)at *= 2; }, value));
  step<<<1, 1, 0, stream>>>(value, 3);
  HIP(hipStreamSynchronize(stream));
  REQUIRE(*value == 3 * 2 * (3 * 14 + 2) + 3);
}

// A captured graph with a fill, two branches, a copy and a host node, launched three times.
void graphs() {
  unsigned *values = on_device<unsigned>({0, 5}), *seen;
  HIP(hipHostMalloc(&seen, 12));
  seen[2] = 0;
  hipStream_t trunk = new_stream(), branch = new_stream();
  hipEvent_t fork, join;
  HIP(hipEventCreate(&fork));
  HIP(hipEventCreate(&join));
  HIP(hipStreamBeginCapture(trunk, hipStreamCaptureModeGlobal));
  HIP(hipMemsetAsync(values, 1, 4, trunk));
  HIP(hipEventRecord(fork, trunk));
  HIP(hipStreamWaitEvent(branch, fork, 0));
  step<<<1, 1, 0, trunk>>>(values, 1);
  step<<<1, 1, 0, branch>>>(values + 1, 2);
  HIP(hipEventRecord(join, branch));
  HIP(hipStreamWaitEvent(trunk, join, 0));
  HIP(hipMemcpyAsync(seen, values, 8, hipMemcpyDeviceToHost, trunk));
  HIP(hipLaunchHostFunc(trunk, [](void *at) { ((unsigned *)at)[2] += ((unsigned *)at)[1]; }, seen));
  hipGraph_t graph;
  hipGraphExec_t executable;
  HIP(hipStreamEndCapture(trunk, &graph));
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int launch = 0; launch < 3; launch++) HIP(hipGraphLaunch(executable, trunk));
  HIP(hipStreamSynchronize(trunk));
  REQUIRE(seen[0] == 0x03030304 && seen[1] == 161 && seen[2] == 17 + 53 + 161);
}

// A box of bytes goes in, across and out, between pitches that all differ, around fills of one to three dimensions.
void copies() {
  constexpr size_t width = 52, height = 9, depth = 5, pitch = 84;
  std::vector<unsigned char> in(pitch * height * depth), out(in.size(), 0xee);
  for (size_t i = 0; i < in.size(); i++) in[i] = i * 7 + i / 251;
  hipPitchedPtr first, second;
  hipExtent whole = make_hipExtent(width, height, depth), larger = make_hipExtent(300, height + 2, depth + 1);
  HIP(hipMalloc3D(&first, whole));
  HIP(hipMalloc3D(&second, larger));
  HIP(hipMemset3D(second, 0x11, larger));
  auto copy = [&](hipPitchedPtr to, hipPos to_at, hipPitchedPtr from, hipPos from_at, hipMemcpyKind kind) {
    hipMemcpy3DParms parameters = {};
    parameters.dstPtr = to, parameters.dstPos = to_at, parameters.srcPtr = from, parameters.srcPos = from_at;
    parameters.extent = whole, parameters.kind = kind;
    HIP(hipMemcpy3D(&parameters));
  };
  copy(first, {}, make_hipPitchedPtr(in.data(), pitch, width, height), {}, hipMemcpyHostToDevice);
  HIP(hipMemset2D(first.ptr, first.pitch, 0x22, 10, 3));
  copy(second, {4, 1, 1}, first, {}, hipMemcpyDeviceToDevice);
  copy(make_hipPitchedPtr(out.data(), pitch, width, height), {}, second, {0, 1, 1}, hipMemcpyDeviceToHost);
  for (size_t i = 0; i < out.size(); i++) {
    size_t x = i % pitch, y = i / pitch;
    REQUIRE(out[i] == (x >= width ? 0xee : x < 4 ? 0x11 : x < 14 && y < 3 ? 0x22 : in[i - 4]));
  }

  unsigned char *line = on_device(in);
  HIP(hipMemsetD8(line + 1, 0x33, 5));
  HIP(hipMemsetD16(line + 10, 0x4444, 3));
  HIP(hipMemsetD32(line + 20, 0x55555555, 2));
  HIP(hipMemcpy(line + 1001, line + 2003, 777, hipMemcpyDeviceToDevice));
  HIP(hipMemcpy2D(out.data(), 16, line + 3000, 50, 12, 7, hipMemcpyDeviceToHost));
  for (size_t i = 0; i < 16 * 7; i++) REQUIRE(i % 16 >= 12 || out[i] == in[3000 + i / 16 * 50 + i % 16]);
  std::fill_n(&in[1], 5, 0x33), std::fill_n(&in[10], 6, 0x44), std::fill_n(&in[20], 8, 0x55);
  std::copy_n(&in[2003], 777, &in[1001]);
  REQUIRE(on_host(line, in.size()) == in);
}

size_t resident_kilobytes() {
  size_t pages, resident;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  return 4 * resident;
}

size_t open_files() {
  DIR *folder = opendir("/proc/self/fd");
  size_t count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

// A compute queue has 16,384 slots, so it wraps six times.
void many_launches() {
  unsigned *value = on_device<unsigned>({1}), expected = 1;
  size_t memory = 0, files = 0;
  for (unsigned launch = 0; launch < 100'000; launch++) {
    step<<<1, 1>>>(value, launch);
    expected = 3 * expected + launch;
    if (launch == 20'000) {
      HIP(hipDeviceSynchronize());
      memory = resident_kilobytes(), files = open_files();
    }
    // HIP keeps a record of each launch until the host waits.
    if (launch % 1000 == 0) HIP(hipDeviceSynchronize());
  }
  REQUIRE(on_host(value, 1)[0] == expected);
  std::printf("%zu kB and %zu files, then %zu kB and %zu\n", memory, files, resident_kilobytes(), open_files());
  REQUIRE(resident_kilobytes() < memory + 2048 && open_files() == files);
}

// A copy queue's ring has 1 MiB, and each of these takes about 100 bytes of it.
void many_copies() {
  constexpr unsigned count = 25'000;
  unsigned *pinned, *device = on_device(std::vector<unsigned>(count));
  HIP(hipHostMalloc(&pinned, 4 * count));
  std::iota(pinned, pinned + count, 1);
  for (unsigned i = 0; i < count; i++) HIP(hipMemcpyAsync(device + i, pinned + i, 4, hipMemcpyHostToDevice));
  REQUIRE(on_host(device, count) == std::vector<unsigned>(pinned, pinned + count));
}

void threads() {
  for (int round = 0; round < 100; round++) {
    std::vector<std::thread> threads;
    for (unsigned id = 0; id < 8; id++) {
      threads.emplace_back([id] {
        hipStream_t stream = new_stream();
        unsigned *value, result;
        HIP(hipMalloc(&value, 4));
        HIP(hipMemcpyAsync(value, &id, 4, hipMemcpyHostToDevice, stream));
        step<<<1, 1, 0, stream>>>(value, 1);
        step<<<1, 1, 0, stream>>>(value, 2);
        HIP(hipMemcpyAsync(&result, value, 4, hipMemcpyDeviceToHost, stream));
        HIP(hipStreamSynchronize(stream));
        REQUIRE(result == 9 * id + 5);
        HIP(hipFree(value));
        HIP(hipStreamDestroy(stream));
      });
    }
    for (auto &thread : threads) thread.join();
  }
}

int main(int argc, char **argv) {
  return run_named(argc, argv,
                   {{"blocking", blocking}, {"independence", independence}, {"events", events},
                    {"callbacks", callbacks}, {"graphs", graphs}, {"copies", copies},
                    {"many_launches", many_launches}, {"many_copies", many_copies}, {"threads", threads}});
}
