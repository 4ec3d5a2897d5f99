// Streams round and round arrays whose lengths are among CONSTANTS. Each launch goes on where the last one stopped.
#include "streams.h"

template <Stream S, size_t Elements>
__global__ void stream(double *out, const double *a, const double *b, const double *c, unsigned first, unsigned end,
                       bool uses_lds) {
  unsigned i = first + blockIdx.x * blockDim.x + threadIdx.x;
  if (i < end) stream_element<S>(out, a, b, c, i % Elements, uses_lds);
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: bandwidth_vs_footprint KERNEL ELEMENTS WARM_UP_ELEMENTS WORKGROUP_SIZE "
                            "WORKGROUPS_PER_CU SHORTER LONGER; lengths are in workgroups; prints GB/s");
  std::string name = arguments.word();
  size_t elements = arguments.number(), warm_up = arguments.number();
  size_t size = arguments.number(), lds = ballast_bytes(arguments.number());
  size_t shorter = arguments.number(), longer = arguments.number();
  Arrays arrays(elements);

  // The lengths are odd, so later laps are not aligned with cache lines. Starting in the second keeps that so.
  size_t next = groups_for(elements + warm_up, size) * size;
  with_stream(name, [&](auto kind) {
    constexpr Stream S = kind;
    if constexpr (S == Stream::stencil3 || S == Stream::stencil5) require(false, "stencils do not wrap round");
    else as_constant<CONSTANTS>(elements, [&](auto length) {
      arrays.warm_up<S>(warm_up);
      double rate = steady_rate_of_workgroups(shorter, longer, [&](size_t workgroups) {
        size_t first = next;
        next += workgroups * size;
        stream<S, length><<<workgroups, size, lds>>>(arrays.out, arrays.a, arrays.b, arrays.c, first, next, false);
      });
      report(rate * size * bytes_counted(S));
    });
  });
}
