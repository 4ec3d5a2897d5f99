// The pull of gravity on each body from all the others. A block reads the bodies once, a tile at a time.
#include "example.h"

constexpr int BLOCK = 128;
// Keeps the force finite when two bodies are close, and makes a body's pull on itself zero.
constexpr float SOFTENING = 0.01f;

struct alignas(16) Body {
  float x, y, z, mass;
};

// `n` is a multiple of BLOCK. Writes three components for each body.
__global__ void accelerate(const Body *bodies, int n, float *accelerations) {
  __shared__ Body tile[BLOCK];
  int i = blockIdx.x * BLOCK + threadIdx.x;
  Body me = bodies[i];

  float3 total = make_float3(0, 0, 0);
  for (int start = 0; start < n; start += BLOCK) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (const Body &other : tile) {
      float3 d = make_float3(other.x - me.x, other.y - me.y, other.z - me.z);
      float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + SOFTENING);
      total += d * (other.mass * inverse * inverse * inverse);
    }
    __syncthreads();
  }
  accelerations[3 * i] = total.x;
  accelerations[3 * i + 1] = total.y;
  accelerations[3 * i + 2] = total.z;
}

int main() {
  const int n = 8 * BLOCK;
  std::vector<Body> bodies(n);
  for (Body &body : bodies) {
    auto r = random_vector<float>(4, 0, 1);
    body = {r[0], r[1], r[2], r[3] / n};
  }

  DeviceArray<Body> device_bodies(bodies);
  DeviceArray<float> accelerations(3 * n);
  accelerate<<<n / BLOCK, BLOCK>>>(device_bodies, n, accelerations);

  std::vector<double> expected(3 * n);
  for (int i = 0; i < n; i++)
    for (const Body &other : bodies) {
      double d[] = {other.x - bodies[i].x, other.y - bodies[i].y, other.z - bodies[i].z};
      double pull = other.mass * std::pow(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + SOFTENING, -1.5);
      for (int axis = 0; axis < 3; axis++) expected[3 * i + axis] += d[axis] * pull;
    }
  verify("accelerations", accelerations.to_host(), expected, 2e-5);
}
