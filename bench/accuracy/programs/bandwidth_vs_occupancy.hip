// Streams through arrays far larger than any cache. Each launch takes the next stretch of them.
#include "streams.h"

constexpr size_t ELEMENTS = (1 << 28) + 2;

template <Stream S>
__global__ void stream(double *out, const double *a, const double *b, const double *c, size_t n, bool uses_lds) {
  constexpr size_t margin = S == Stream::stencil3 ? 1 : S == Stream::stencil5 ? 2 : 0;
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= margin && i < n - margin) stream_element<S>(out, a, b, c, i, uses_lds);
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: bandwidth_vs_occupancy KERNEL WARM_UP_ELEMENTS "
                            "[WORKGROUP_SIZE WORKGROUPS_PER_CU SHORTER LONGER]...; "
                            "lengths are in workgroups; prints GB/s for each");
  with_stream(arguments.word(), [&](auto kind) {
    constexpr Stream S = kind;
    Arrays arrays(ELEMENTS);
    size_t used = arguments.number();
    arrays.warm_up<S>(used);
    while (arguments.remain()) {
      size_t size = arguments.number(), lds = ballast_bytes(arguments.number());
      size_t shorter = arguments.number(), longer = arguments.number();
      double rate = steady_rate_of_workgroups(shorter, longer, [&](size_t workgroups) {
        // Each stretch is aligned as a whole array would be.
        size_t n = workgroups * size, first = groups_for(used, 4096) * 4096;
        if (first + n > ELEMENTS) first = 0;
        used = first + n;
        stream<S><<<workgroups, size, lds>>>(arrays.out + first, arrays.a + first, arrays.b + first, arrays.c + first,
                                             n, false);
      });
      report(rate * size * bytes_counted(S));
    }
  });
}
