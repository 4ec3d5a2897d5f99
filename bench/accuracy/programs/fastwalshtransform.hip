#include "common.h"

__host__ __device__ inline void butterfly(float *values, unsigned i, unsigned span) {
  unsigned a = 2 * span * (i / span) + i % span;
  float low = values[a], high = values[a + span];
  values[a] = low + high;
  values[a + span] = low - high;
}

__global__ void stage(float *values, unsigned span) { butterfly(values, blockIdx.x * blockDim.x + threadIdx.x, span); }

int main(int, char **argv) {
  size_t n = Arguments(argv, "usage: fastwalshtransform ELEMENTS; prints microseconds").number();
  auto values = random_floats(n, 256);
  float *device_values = allocate<float>(n);
  double time = warm_microseconds([&] {
    upload(device_values, values);
    for (size_t span = 1; span < n; span *= 2) stage<<<n / 2 / 256, 256>>>(device_values, span);
    check(hipDeviceSynchronize());
  });

  for (size_t span = 1; span < n; span *= 2)
    for (size_t i = 0; i < n / 2; i++) butterfly(values.data(), i, span);
  require(download(device_values, n) == values, "the transform differs from the host's");
  report(time);
}
