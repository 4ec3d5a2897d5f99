#include "common.h"

__global__ void relax(int *distance, int *path, int n, int k) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int direct = distance[y * n + x], detour = distance[y * n + k] + distance[k * n + x];
  if (detour < direct) {
    distance[y * n + x] = detour;
    path[y * n + x] = k;
  }
}

int main(int, char **argv) {
  size_t n = Arguments(argv, "usage: floydwarshall NODES; prints microseconds").number();
  auto distance = tabulate<int>(n * n, [&](size_t i) { return i / n == i % n ? 0 : 1 + generator()() % 100; });
  std::vector<int> path(n * n, -1);
  int *device_distance = allocate<int>(n * n), *device_path = allocate<int>(n * n);
  double time = warm_microseconds([&] {
    upload(device_distance, distance);
    upload(device_path, path);
    for (size_t k = 0; k < n; k++) relax<<<dim3(n / 8, n / 8), dim3(8, 8)>>>(device_distance, device_path, n, k);
    check(hipDeviceSynchronize());
  });

  for (size_t k = 0; k < n; k++)
    for (size_t y = 0; y < n; y++)
      for (size_t x = 0; x < n; x++)
        distance[y * n + x] = std::min(distance[y * n + x], distance[y * n + k] + distance[k * n + x]);
  require(download(device_distance, n * n) == distance, "the distances differ from the host's");
  report(time);
}
