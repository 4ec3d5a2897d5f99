// The streaming kernels that both bandwidth sweeps use. Arrays are not filled, since no value affects the time.
#pragma once

#include "common.h"

enum class Stream { write, read, scale, triad, stencil3, stencil5 };

constexpr int inputs_of(Stream stream) { return stream == Stream::write ? 0 : stream == Stream::triad ? 3 : 1; }
constexpr int bytes_counted(Stream stream) { return 8 * (inputs_of(stream) + (stream != Stream::read)); }

template <class Use> void with_stream(const std::string &name, Use use) {
  auto is = [&](const char *wanted, auto stream) { return name == wanted && (use(stream), true); };
  using std::integral_constant;
  require(is("init", integral_constant<Stream, Stream::write>()) ||
              is("write", integral_constant<Stream, Stream::write>()) ||
              is("read", integral_constant<Stream, Stream::read>()) ||
              is("scale", integral_constant<Stream, Stream::scale>()) ||
              is("triad", integral_constant<Stream, Stream::triad>()) ||
              is("stencil3", integral_constant<Stream, Stream::stencil3>()) ||
              is("stencil5", integral_constant<Stream, Stream::stencil5>()),
          "there is no such kernel");
}

template <Stream S>
__device__ inline void stream_element(double *out, const double *a, const double *b, const double *c, size_t i,
                                      bool uses_lds) {
  extern __shared__ double ballast[];
  if (uses_lds) ballast[threadIdx.x] = 0;
  if (S == Stream::write) out[i] = 0.5;
  if (S == Stream::read && a[i] == -77.25) out[i] = 0.5;
  if (S == Stream::scale) out[i] = 1.5 * a[i];
  if (S == Stream::triad) out[i] = a[i] * b[i] + c[i];
  if (S == Stream::stencil3) out[i] = 0.25 * a[i - 1] + 0.5 * a[i] + 0.25 * a[i + 1];
  if (S == Stream::stencil5) out[i] = 0.1 * a[i - 2] + 0.2 * a[i - 1] + 0.4 * a[i] + 0.2 * a[i + 1] + 0.1 * a[i + 2];
}

// Leaves in the caches what a stream over these pairs of elements would, for a fraction of the instructions.
template <Stream S> __global__ void prime(double2 *out, const double2 *a, const double2 *b, const double2 *c, int pairs) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pairs; i += gridDim.x * blockDim.x) {
    double2 value = inputs_of(S) == 0 ? double2{0.5, 0.5} : inputs_of(S) == 1 ? a[i] : a[i] * b[i] + c[i];
    if (S != Stream::read || value.x == -77.25) out[i] = value;
  }
}

struct Arrays {
  double *out, *a, *b, *c;

  explicit Arrays(size_t elements)
      : out(allocate<double>(elements)), a(allocate<double>(elements)), b(allocate<double>(elements)),
        c(allocate<double>(elements)) {}

  template <Stream S> void warm_up(size_t elements) const {
    prime<S><<<1024, 256>>>((double2 *)out, (double2 *)a, (double2 *)b, (double2 *)c, elements / 2);
  }
};

// The unused LDS that leaves room for this many workgroups on a CU.
inline size_t ballast_bytes(size_t workgroups_per_cu) { return 65536 / workgroups_per_cu; }
