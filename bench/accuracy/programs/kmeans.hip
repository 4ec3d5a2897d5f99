#include <cfloat>

#include "common.h"

__global__ void assign(int *nearest, float *points, float *centres, int n, int centre_count, int features) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float least = FLT_MAX;
  int best = 0;
  for (int c = 0; c < centre_count; c++) {
    float distance = 0;
    for (int f = 0; f < features; f++) {
      float difference = points[f * n + i] - centres[c * features + f];
      distance += difference * difference;
    }
    if (distance < least) least = distance, best = c;
  }
  nearest[i] = best;
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: kmeans POINTS FEATURES; prints microseconds");
  size_t n = arguments.number(), features = arguments.number(), centre_count = 5;
  auto points = random_floats(n * features, 100), centres = random_floats(centre_count * features, 100);
  float *device_points = on_device(points), *device_centres = on_device(centres);
  int *nearest = allocate<int>(n);
  double time = warm_microseconds(
      [&] { assign<<<groups_for(n, 256), 256>>>(nearest, device_points, device_centres, n, centre_count, features); });

  auto distance = [&](size_t i, size_t c) {
    double sum = 0;
    for (size_t f = 0; f < features; f++) sum += std::pow(points[f * n + i] - centres.at(c * features + f), 2);
    return sum;
  };
  auto result = download(nearest, n);
  for (size_t i = 0; i < n; i++) {
    double least = INFINITY;
    for (size_t c = 0; c < centre_count; c++) least = std::fmin(least, distance(i, c));
    require_close(distance(i, result[i]), least);
  }
  report(time);
}
