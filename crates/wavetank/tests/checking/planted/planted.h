// Small programs with one bug each. `FILE bug NAME` runs one, and `FILE fixed NAME...` runs corrected twins.
//
// A comment that starts with an arrow marks a line that the report must name. Its words are:
//   KIND    the finding is here;
//   other   its other side is here;
//   +KIND   the bug may also cause findings of this kind.
#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define HIP(call) REQUIRE((call) == hipSuccess)

// The status is not 1, which stands for a finding.
inline void require(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s does not hold\n", line, condition);
  std::exit(3);
}

struct Program {
  static inline const Program* last;
  const char* name;
  bool (*bug)(), (*fixed)();
  const Program* previous = last;

  Program(const char* name, bool (*bug)(), bool (*fixed)()) : name(name), bug(bug), fixed(fixed) { last = this; }
};

// Opens a namespace, whose `run` says whether the result is right.
#define PROGRAM(name)                              \
  namespace name {                                 \
  template <bool bug> bool run();                  \
  Program program(#name, run<true>, run<false>);   \
  }                                                \
  namespace name

__device__ inline int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

inline int identity(int i) { return i; }

template <class T = int> T* unwritten(int count) {
  T* data;
  HIP(hipMalloc(&data, count * sizeof(T)));
  return data;
}

template <class T = int> T* zeros(int count) {
  T* data = unwritten<T>(count);
  HIP(hipMemset(data, 0, count * sizeof(T)));
  return data;
}

template <class T = int, class Formula> T* filled(int count, Formula formula) {
  T *data = unwritten<T>(count), *host = new T[count];
  for (int i = 0; i < count; i++) host[i] = formula(i);
  HIP(hipMemcpy(data, host, count * sizeof(T), hipMemcpyHostToDevice));
  delete[] host;
  return data;
}

template <class T = int> T* counting(int count) { return filled<T>(count, identity); }

template <class T, class Formula> bool holds(const T* data, int count, Formula formula) {
  T* host = new T[count];
  HIP(hipDeviceSynchronize());
  HIP(hipMemcpy(host, data, count * sizeof(T), hipMemcpyDefault));
  int right = 0;
  while (right < count && host[right] == T(formula(right))) right++;
  delete[] host;
  return right == count;
}

template <class T> bool equals(const T* data, double value) {
  return holds(data, 1, [=](int) { return value; });
}

int main(int count, char** arguments) {
  for (int i = 2; i < count; i++) {
    const Program* program = Program::last;
    while (program && std::strcmp(program->name, arguments[i])) program = program->previous;
    REQUIRE(program);
    bool is_right = (std::strcmp(arguments[1], "bug") ? program->fixed : program->bug)();
    std::printf("%s is %s\n", program->name, is_right ? "right" : "wrong");
  }
}
