// Short kernels back to back, queued one by one or as a graph.
#include "common.h"

__global__ void quarter(double *out, const double *in, size_t n) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 0.25 * in[i];
}

double nanoseconds_a_launch(bool as_graph, size_t n, size_t size) {
  double *from = allocate<double>(n), *to = allocate<double>(n);
  auto enqueue = [&](size_t launches, hipStream_t stream) {
    for (size_t launch = 0; launch < launches; launch++) {
      quarter<<<n / size + 1, size, 0, stream>>>(to, from, n);
      std::swap(from, to);
    }
  };
  // Even counts, so that a graph finds the arrays in the roles that it captured.
  size_t shorter = 2, longer = n < 1 << 16 ? 34 : 4;
  enqueue(2, nullptr);
  if (!as_graph) return 1 / steady_rate(shorter, longer, [&](size_t launches) { enqueue(launches, nullptr); });

  hipStream_t capturing;
  check(hipStreamCreate(&capturing));
  auto capture = [&](size_t launches) {
    hipGraph_t graph;
    hipGraphExec_t ready;
    check(hipStreamBeginCapture(capturing, hipStreamCaptureModeGlobal));
    enqueue(launches, capturing);
    check(hipStreamEndCapture(capturing, &graph));
    check(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
    return ready;
  };
  hipGraphExec_t few = capture(shorter), many = capture(longer);
  auto replay = [&](size_t launches) { check(hipGraphLaunch(launches == shorter ? few : many, nullptr)); };
  return 1 / steady_rate(shorter, longer, replay);
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: launch stream|graph WORKGROUP_SIZE STEADY_ELEMENTS ELEMENTS...; prints GB/s for each");
  bool as_graph = arguments.word() == "graph";
  size_t size = arguments.number(), steady = arguments.number();
  auto time = [&](size_t n) { return nanoseconds_a_launch(as_graph, n, size); };
  // Beyond `steady` elements no cache helps, so the time lies on a straight line through two measured ones.
  double at_steady = 0, at_twice = 0;
  auto extrapolated = [&](size_t n) {
    if (at_steady == 0) at_steady = time(steady), at_twice = time(2 * steady);
    return at_steady + (at_twice - at_steady) * (n - steady) / steady;
  };
  while (arguments.remain()) {
    size_t n = arguments.number();
    report(16 * n / (n <= 2 * steady ? time(n) : extrapolated(n)));
  }
}
