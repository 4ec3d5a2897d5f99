#pragma once
#include <map>
#include <string>
#include <vector>

#include "../hip/check.h"

template <class T>
T *on_device(const std::vector<T> &values) {
  T *buffer;
  HIP(hipMalloc(&buffer, values.size() * sizeof(T)));
  HIP(hipMemcpy(buffer, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
  return buffer;
}

template <class T>
std::vector<T> on_host(const T *buffer, size_t count) {
  std::vector<T> values(count);
  HIP(hipMemcpy(values.data(), buffer, count * sizeof(T), hipMemcpyDeviceToHost));
  return values;
}

// Runs the checks that the arguments name.
inline int run_named(int argc, char **argv, const std::map<std::string, void (*)()> &checks) {
  REQUIRE(argc > 1);
  for (int i = 1; i < argc; i++) {
    std::fprintf(stderr, "checking %s\n", argv[i]);
    checks.at(argv[i])();
    HIP(hipDeviceSynchronize());
  }
  return 0;
}
