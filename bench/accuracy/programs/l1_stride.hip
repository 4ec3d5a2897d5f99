// One workgroup reads from the L1, with a stride between neighbouring lanes.
#include "common.h"

template <class T> __global__ void strided(T *out, const T *buffer, int stride, int iterations, int zero) {
  const T *base = buffer + threadIdx.x % 64 * stride;
  T sum = 0;
#pragma unroll 1
  for (int iteration = 0; iteration < iterations; iteration++) {
    base += zero;
    sum += base[0] * base[4] + base[8] * base[12] + base[16] * base[20] + base[24] * base[28];
  }
  out[threadIdx.x] = sum;
}

template <class T> double bytes_a_nanosecond(size_t stride, size_t shorter, size_t longer) {
  T *buffer = on_device(std::vector<T>(64 * stride + 32, 1)), *out = allocate<T>(1024);
  auto launch = [&](size_t iterations) { strided<<<1, 1024>>>(out, buffer, stride, iterations, 0); };
  launch(1);
  double rate = steady_rate(shorter, longer, launch);
  for (T sum : download(out, 1024)) require(sum == 4 * longer, "a thread's sum is wrong");
  return rate * 1024 * 8 * sizeof(T);
}

int main(int, char **argv) {
  const char *usage = "usage: l1_stride 4|8 STRIDE GHZ SHORTER LONGER; lengths are in iterations; prints bytes a cycle";
  Arguments arguments(argv, usage);
  size_t element_bytes = arguments.number(), stride = arguments.number();
  double ghz = std::stod(arguments.word());
  size_t shorter = arguments.number(), longer = arguments.number();
  require(element_bytes == 4 || element_bytes == 8, usage);
  auto measure = element_bytes == 4 ? bytes_a_nanosecond<float> : bytes_a_nanosecond<double>;
  report(measure(stride, shorter, longer) / ghz);
}
