// What a program sees of simulated time. Each check asserts relations between times, and prints those that must repeat.
#include <unistd.h>

#include <cmath>

#include "common.h"

constexpr size_t MEBIBYTE = 1 << 20;

__global__ void chain(float *out, int steps) {
  float x = threadIdx.x;
  for (int i = 0; i < steps; i++) x = x * 0.5f + 1;
  out[threadIdx.x] = x;
}

__global__ void read_clocks(long long *out, int steps) {
  long long wall = __builtin_amdgcn_s_memrealtime(), cycles = __builtin_readcyclecounter();
  for (int i = 0; i < steps; i++) __builtin_amdgcn_s_sleep(8);
  out[0] = __builtin_amdgcn_s_memrealtime() - wall;
  out[1] = __builtin_readcyclecounter() - cycles;
}

// Every load misses the caches, and waits for the one before it.
__global__ void walk(const int *zeros, int *out) {
  int at = 0;
  for (int i = 0; i < 64; i++) at += 1024 + zeros[at + threadIdx.x];
  *out = at;
}

template <class Work>
double microseconds(Work work, hipStream_t stream = nullptr) {
  hipEvent_t start, stop;
  HIP(hipEventCreate(&start));
  HIP(hipEventCreate(&stop));
  float milliseconds;
  // The first round loads code, makes queues and warms the caches.
  for (int round = 0; round < 2; round++) {
    HIP(hipEventRecord(start, stream));
    work();
    HIP(hipEventRecord(stop, stream));
    HIP(hipEventSynchronize(stop));
    HIP(hipEventElapsedTime(&milliseconds, start, stop));
  }
  return 1e3 * milliseconds;
}

bool near(double found, double expected, double tolerance) {
  std::printf("%.2f against %.2f\n", found, expected);
  return std::abs(found - expected) <= tolerance * expected;
}

template <class T>
T *allocated(size_t bytes, int gpu = 0) {
  T *buffer;
  HIP(hipSetDevice(gpu));
  HIP(hipMalloc(&buffer, bytes));
  HIP(hipSetDevice(0));
  return buffer;
}

template <class T>
T *pinned(size_t bytes) {
  T *buffer;
  HIP(hipHostMalloc(&buffer, bytes));
  return buffer;
}

hipStream_t new_stream() {
  hipStream_t stream;
  HIP(hipStreamCreate(&stream));
  return stream;
}

void scaling() {
  float *out = allocated<float>(256);
  auto launches = [&](int count, int steps) {
    return microseconds([&] { for (int i = 0; i < count; i++) chain<<<1, 64>>>(out, steps); });
  };
  double idle = launches(0, 0), trivial = launches(1, 0);
  REQUIRE(idle > 0 && trivial > idle);
  REQUIRE(near(launches(1, 8000) - trivial, 4 * (launches(1, 2000) - trivial), 0.05));
  REQUIRE(near(launches(40, 0) - idle, 4 * (launches(10, 0) - idle), 0.05));
}

// The host's delays are no part of any time, wherever they fall.
void host_time() {
  float *out = allocated<float>(MEBIBYTE);
  std::vector<char> pageable(2 * MEBIBYTE);
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  hipGraphExec_t executable;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int i = 0; i < 3; i++) chain<<<1, 64, 0, stream>>>(out, 10);
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  auto with_pauses = [&](int pause) {
    return microseconds([&] {
      usleep(pause);
      HIP(hipMemcpyAsync(out, pageable.data(), 64, hipMemcpyHostToDevice, stream));
      usleep(pause);
      chain<<<1, 64, 0, stream>>>(out, 100);
      usleep(pause);
      HIP(hipGraphLaunch(executable, stream));
      usleep(pause);
      HIP(hipMemcpyAsync(pageable.data(), out, MEBIBYTE, hipMemcpyDeviceToHost, stream));
      usleep(pause);
    }, stream);
  };
  REQUIRE(near(with_pauses(10000), with_pauses(0), 0.005));
  REQUIRE(near(microseconds([] { usleep(10000); }), microseconds([] {}), 0.005));
}

void clocks() {
  long long *out = allocated<long long>(16);
  int kilohertz;
  HIP(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeClockRate, 0));
  double empty = microseconds([&] { read_clocks<<<1, 1>>>(out, 0); });
  double elapsed = microseconds([&] { read_clocks<<<1, 1>>>(out, 1000); }) - empty;
  std::vector<long long> ticks = on_host(out, 2);
  REQUIRE(near(ticks[0] / 100.0, elapsed, 0.01));
  REQUIRE(near(ticks[1] * 1e3 / kilohertz, elapsed, 0.01));
}

// For a machine whose links carry 10 GB/s to the host and 5 GB/s to its other GPU.
void links() {
  char *device = allocated<char>(8 * MEBIBYTE), *peer = allocated<char>(8 * MEBIBYTE, 1), *host = pinned<char>(8 * MEBIBYTE);
  HIP(hipDeviceEnablePeerAccess(1, 0));
  auto rate = [](void *to, void *from) {
    auto time = [&](size_t bytes) { return microseconds([&] { HIP(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault)); }); };
    return 6 * MEBIBYTE / (time(8 * MEBIBYTE) - time(2 * MEBIBYTE)) / 1e3;
  };
  REQUIRE(near(rate(device, host), 10, 0.01) && near(rate(host, device), 10, 0.01));
  REQUIRE(near(rate(peer, device), 5, 0.01));
}

// For a machine on which the host's memory is 20 us away and the other GPU's 10 us.
void distances() {
  int *out = allocated<int>(4), *own = allocated<int>(MEBIBYTE), *peer = allocated<int>(MEBIBYTE, 1);
  int *host = pinned<int>(MEBIBYTE);
  for (int *zeros : {own, peer, host}) HIP(hipMemcpy(zeros, std::vector<char>(MEBIBYTE).data(), MEBIBYTE, hipMemcpyDefault));
  auto each_load = [&](int *zeros) { return microseconds([&] { walk<<<1, 1>>>(zeros, out); }) / 64; };
  REQUIRE(each_load(own) < 2 && near(each_load(host), 20, 0.1) && near(each_load(peer), 10, 0.2));
}

void overlap() {
  float *out = allocated<float>(512);
  char *device = allocated<char>(32 * MEBIBYTE), *host = pinned<char>(32 * MEBIBYTE);
  hipStream_t first = new_stream(), second = new_stream();
  auto kernel = [&](hipStream_t stream) { chain<<<1, 64, 0, stream>>>(out + (stream == first ? 0 : 64), 30000); };
  auto upload = [&](hipStream_t stream) { HIP(hipMemcpyAsync(device, host, 16 * MEBIBYTE, hipMemcpyDefault, stream)); };
  auto download = [&](hipStream_t stream) {
    HIP(hipMemcpyAsync(host + 16 * MEBIBYTE, device + 16 * MEBIBYTE, 16 * MEBIBYTE, hipMemcpyDefault, stream));
  };
  // The share of the shorter of two jobs that is hidden behind the longer.
  auto hidden = [&](auto one, auto other, hipStream_t beside) {
    double a = microseconds([&] { one(first); }), b = microseconds([&] { other(beside); });
    double share = (a + b - microseconds([&] { one(first), other(beside); })) / std::fmin(a, b);
    std::printf("%.3f of %.1f and %.1f\n", share, a, b);
    return share;
  };
  REQUIRE(hidden(kernel, kernel, second) > 0.9 && hidden(kernel, kernel, first) < 0.1);
  REQUIRE(hidden(upload, kernel, second) > 0.9 && hidden(upload, kernel, first) < 0.1);
  REQUIRE(hidden(kernel, upload, second) > 0.9 && hidden(kernel, upload, first) < 0.1);
  REQUIRE(hidden(upload, download, second) > 0.9 && hidden(upload, upload, second) < 0.1);
}

void fault() { chain<<<1, 64>>>(reinterpret_cast<float *>(0x1234000), 1); }

int main(int argc, char **argv) {
  return run_named(argc, argv, {{"scaling", scaling}, {"host_time", host_time}, {"clocks", clocks}, {"links", links},
                                {"distances", distances}, {"overlap", overlap}, {"fault", fault}});
}
