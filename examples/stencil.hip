// Heat spreading through a plate whose edges are held fixed: a five-point stencil, one launch for each time step.
#include "example.h"

constexpr int WIDTH = 150, HEIGHT = 100, STEPS = 20;

// The host and the GPU share this function.
__host__ __device__ float next_temperature(const float *plate, int x, int y) {
  const float *here = plate + y * WIDTH + x;
  if (x == 0 || y == 0 || x == WIDTH - 1 || y == HEIGHT - 1) return *here;
  return *here + 0.2f * (here[-1] + here[1] + here[-WIDTH] + here[WIDTH] - 4 * *here);
}

__global__ void diffuse(const float *now, float *next) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < WIDTH && y < HEIGHT) next[y * WIDTH + x] = next_temperature(now, x, y);
}

int main() {
  auto plate = random_vector<float>(WIDTH * HEIGHT, 0, 100);

  DeviceArray<float> even(plate), odd(plate.size());
  dim3 block(64, 4), grid(blocks_for(WIDTH, block.x), blocks_for(HEIGHT, block.y));
  for (int step = 0; step < STEPS; step += 2) {
    diffuse<<<grid, block>>>(even, odd);
    diffuse<<<grid, block>>>(odd, even);
  }

  for (int step = 0; step < STEPS; step++) {
    auto before = plate;
    for (int y = 0; y < HEIGHT; y++)
      for (int x = 0; x < WIDTH; x++) plate[y * WIDTH + x] = next_temperature(before.data(), x, y);
  }
  verify("temperatures", even.to_host(), plate, 1e-5);
}
