#include "common.h"

// As in the measured program, all workgroups race on one staging array in global memory, so there is no result to check.
__global__ void advance(float4 *new_positions, float4 *new_velocities, float4 *positions, float4 *velocities,
                        float4 *staging, unsigned n, float step, float softening) {
  unsigned t = threadIdx.x, slots = blockDim.x, i = blockIdx.x * slots + t;
  float4 self = positions[i];
  float ax = 0, ay = 0, az = 0;
  for (unsigned tile = 0; tile < n / slots; tile++) {
    staging[t] = positions[tile * slots + t];
    __syncthreads();
    for (unsigned slot = 0; slot < slots; slot++) {
      float4 other = staging[slot];
      float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
      float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + softening);
      float pull = other.w * (inverse * inverse * inverse);
      ax += pull * dx, ay += pull * dy, az += pull * dz;
    }
    __syncthreads();
  }
  float4 velocity = velocities[i];
  auto moved = [&](float place, float speed, float acceleration) {
    return place + speed * step + 0.5f * acceleration * step * step;
  };
  new_positions[i] =
      make_float4(moved(self.x, velocity.x, ax), moved(self.y, velocity.y, ay), moved(self.z, velocity.z, az), self.w);
  new_velocities[i] = make_float4(velocity.x + ax * step, velocity.y + ay * step, velocity.z + az * step, velocity.w);
}

int main(int, char **argv) {
  size_t n = Arguments(argv, "usage: nbody BODIES; prints microseconds").number();
  auto body = [](size_t) { return float4{random_between(-1, 1), random_between(-1, 1), random_between(-1, 1), 1.0f}; };
  float4 *positions = on_device(tabulate<float4>(n, body));
  float4 *velocities = on_device(std::vector<float4>(n, make_float4(0, 0, 0, 0)));
  float4 *new_positions = allocate<float4>(n), *new_velocities = allocate<float4>(n), *staging = allocate<float4>(256);
  report(warm_microseconds(
      [&] { advance<<<n / 256, 256>>>(new_positions, new_velocities, positions, velocities, staging, n, 0.005f, 50); }));
}
