// What the examples share: error checks, device arrays, test data and comparison with the host's result.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#define HIP_CHECK(call)                                                                             \
  do {                                                                                              \
    if (hipError_t error = (call); error != hipSuccess) {                                           \
      std::fprintf(stderr, "%s:%d: %s: %s\n", __FILE__, __LINE__, #call, hipGetErrorString(error)); \
      std::exit(EXIT_FAILURE);                                                                      \
    }                                                                                               \
  } while (false)

// An array in GPU memory that converts to a pointer, so it can be passed straight to a kernel.
template <typename T> class DeviceArray {
public:
  // Filled with zeros.
  explicit DeviceArray(size_t size) : size_(size) {
    HIP_CHECK(hipMalloc(&data_, size * sizeof(T)));
    HIP_CHECK(hipMemset(data_, 0, size * sizeof(T)));
  }
  explicit DeviceArray(const std::vector<T> &host) : size_(host.size()) {
    HIP_CHECK(hipMalloc(&data_, size_ * sizeof(T)));
    HIP_CHECK(hipMemcpy(data_, host.data(), size_ * sizeof(T), hipMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray &) = delete;
  DeviceArray &operator=(const DeviceArray &) = delete;
  ~DeviceArray() { HIP_CHECK(hipFree(data_)); }

  operator T *() const { return data_; }

  // Waits for the kernels launched so far.
  std::vector<T> to_host() const {
    HIP_CHECK(hipGetLastError());
    std::vector<T> host(size_);
    HIP_CHECK(hipMemcpy(host.data(), data_, size_ * sizeof(T), hipMemcpyDeviceToHost));
    return host;
  }

private:
  T *data_ = nullptr;
  size_t size_;
};

constexpr unsigned blocks_for(size_t items, unsigned block_size) { return (items + block_size - 1) / block_size; }

// Values from `low` up to `high`, the same on every run.
template <typename T> std::vector<T> random_vector(size_t size, double low, double high) {
  static std::mt19937 generator;
  std::vector<T> values(size);
  for (T &value : values) value = static_cast<T>(low + (high - low) * std::ldexp(generator(), -32));
  return values;
}

// Exits unless each value is within `tolerance` of the expected one: relative above 1, absolute below.
template <typename T, typename U>
void verify(const char *what, const std::vector<T> &actual, const std::vector<U> &expected, double tolerance = 0) {
  if (actual.size() != expected.size()) {
    std::fprintf(stderr, "%s: %zu values, expected %zu\n", what, actual.size(), expected.size());
    std::exit(EXIT_FAILURE);
  }
  for (size_t i = 0; i < actual.size(); i++) {
    double got = actual[i], want = expected[i];
    // Negated, so that a NaN fails.
    if (!(std::abs(got - want) <= tolerance * std::max(1.0, std::abs(want)))) {
      std::fprintf(stderr, "%s: element %zu is %.17g, expected %.17g\n", what, i, got, want);
      std::exit(EXIT_FAILURE);
    }
  }
  std::printf("%s: correct\n", what);
}
