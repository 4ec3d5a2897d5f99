// What every program here needs: arguments, device buffers, events and checks.
#pragma once

#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

inline void require(bool condition, const char *complaint) {
  if (condition) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

inline void check(hipError_t status) { require(status == hipSuccess, hipGetErrorString(status)); }

inline void require_close(double actual, double expected) {
  require(std::fabs(actual - expected) <= 1e-3 * std::fabs(expected), "the result differs from the host's");
}

// The command line, read from left to right.
class Arguments {
  char **next;
  const char *usage;

public:
  Arguments(char **argv, const char *usage) : next(argv + 1), usage(usage) {
    // By default HIP spins while it waits, which would take a core from the simulator.
    check(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
  }
  bool remain() const { return *next; }
  std::string word() {
    require(remain(), usage);
    return *next++;
  }
  size_t number() { return std::stoull(word()); }
};

template <class T> T *allocate(size_t count) {
  T *buffer;
  check(hipMalloc(&buffer, count * sizeof(T)));
  return buffer;
}

template <class T> void upload(T *buffer, const std::vector<T> &values) {
  check(hipMemcpy(buffer, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
}

template <class T> T *on_device(const std::vector<T> &values) {
  T *buffer = allocate<T>(values.size());
  upload(buffer, values);
  return buffer;
}

template <class T> std::vector<T> download(const T *buffer, size_t count) {
  std::vector<T> values(count);
  check(hipMemcpy(values.data(), buffer, count * sizeof(T), hipMemcpyDeviceToHost));
  return values;
}

template <class T, class Function> std::vector<T> tabulate(size_t count, Function value_at) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; i++) values[i] = value_at(i);
  return values;
}

// The same sequence in every run.
inline std::mt19937 &generator() {
  static std::mt19937 generator;
  return generator;
}

inline float random_between(float low, float high) { return low + (high - low) * (generator()() >> 8) * 0x1p-24f; }

inline std::vector<float> random_floats(size_t count, float limit) {
  return tabulate<float>(count, [&](size_t) { return random_between(0, limit); });
}

inline size_t groups_for(size_t threads, size_t workgroup) { return (threads + workgroup - 1) / workgroup; }

// Microseconds between two events on the default stream, with `region` between them.
template <class Region> double microseconds(Region region) {
  hipEvent_t start, stop;
  check(hipEventCreate(&start));
  check(hipEventCreateWithFlags(&stop, hipEventBlockingSync));
  check(hipEventRecord(start));
  region();
  check(hipEventRecord(stop));
  check(hipEventSynchronize(stop));
  check(hipGetLastError());
  float milliseconds;
  check(hipEventElapsedTime(&milliseconds, start, stop));
  check(hipEventDestroy(start));
  check(hipEventDestroy(stop));
  return 1e3 * milliseconds;
}

// The time of a second run, which finds the caches warm.
template <class Region> double warm_microseconds(Region region) {
  region();
  check(hipDeviceSynchronize());
  return microseconds(region);
}

// Units of work a nanosecond in steady state. A run of either length pays the same for its launch and its ramps.
template <class Run> double steady_rate(size_t shorter, size_t longer, Run run) {
  check(hipDeviceSynchronize());
  double first = microseconds([&] { run(shorter); });
  double second = microseconds([&] { run(longer); });
  return (longer - shorter) / (1e3 * (second - first));
}

// The same, for lengths in workgroups. A first launch brings the code into every instruction cache.
template <class Run> double steady_rate_of_workgroups(size_t shorter, size_t longer, Run run) {
  hipDeviceProp_t device;
  check(hipGetDeviceProperties(&device, 0));
  run(device.multiProcessorCount);
  return steady_rate(shorter, longer, run);
}

inline void report(double figure) {
  printf("%.6g\n", figure);
  fflush(stdout);
}

// Calls `use` with whichever of the compile-time values equals the run-time one.
template <size_t... Values, class Use> void as_constant(size_t value, Use use) {
  bool found = ((value == Values && (use(std::integral_constant<size_t, Values>()), true)) || ...);
  require(found, "that size is not among the CONSTANTS that this program was compiled with");
}
