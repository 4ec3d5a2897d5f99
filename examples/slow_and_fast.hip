// Five pairs of kernels. The two of a pair give the same result, but the first has a common fault that makes it slow.
// Compile it with -g and profile it, to see each fault named at the line that is marked "Slow".
#include "example.h"

#include <numeric>

constexpr int BLOCK = 256, SIZE = 512, ITEMS = SIZE * SIZE;

// 1. A matrix product of SIZE x DEPTH by DEPTH x SIZE.

constexpr int TILE = 16, DEPTH = 64;

__global__ void gemm_naive(const float *a, const float *b, float *c, int depth) {
  int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < depth; k++)
    sum += a[row * depth + k] * b[k * SIZE + column]; // Slow: 16 threads each load the same value.
  c[row * SIZE + column] = sum;
}

__global__ void gemm_tiled(const float *a, const float *b, float *c, int depth) {
  __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < depth; start += TILE) {
    tile_a[y][x] = a[row * depth + start + x];
    tile_b[y][x] = b[(start + y) * SIZE + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += tile_a[y][k] * tile_b[k][x];
    __syncthreads();
  }
  c[row * SIZE + column] = sum;
}

// 2. The sum of two square matrices.

__global__ void add_strided(const float *a, const float *b, float *c) {
  int i = blockIdx.x * BLOCK + threadIdx.x, at = i % SIZE * SIZE + i / SIZE;
  c[at] = a[at] + b[at]; // Slow: neighbouring threads are a row apart.
}

__global__ void add_coalesced(const float *a, const float *b, float *c) {
  int at = blockIdx.x * BLOCK + threadIdx.x;
  c[at] = a[at] + b[at];
}

// 3. Each thread adds up the start of one row of a table in shared memory.

constexpr int SIDE = 32;

__global__ void rows_conflicting(const float *in, float *out, int length) {
  __shared__ float table[SIDE][SIDE];
  for (int i = threadIdx.x; i < SIDE * SIDE; i += BLOCK) table[i / SIDE][i % SIDE] = in[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < length; k++)
    sum += table[threadIdx.x % SIDE][k]; // Slow: a whole column lies in one bank.
  out[blockIdx.x * BLOCK + threadIdx.x] = sum;
}

__global__ void rows_padded(const float *in, float *out, int length) {
  __shared__ float table[SIDE][SIDE + 1];
  for (int i = threadIdx.x; i < SIDE * SIDE; i += BLOCK) table[i / SIDE][i % SIDE] = in[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < length; k++) sum += table[threadIdx.x % SIDE][k];
  out[blockIdx.x * BLOCK + threadIdx.x] = sum;
}

// 4. A signal passes through a chain of filters, each of which keeps one value.

constexpr int STAGES = 72, STEPS = 2;

__host__ __device__ inline float filter(float input, int steps) {
  float state[STAGES] = {};
  for (int step = 0; step < steps; step++) {
    float value = input;
#pragma unroll
    for (int stage = 0; stage < STAGES; stage++)
      value = state[stage] += 0.99f * (value - state[stage]); // Slow: with 64 registers, the state spills.
  }
  return state[STAGES - 1];
}

// To fit 8 waves on a SIMD, the compiler must make do with 64 registers.
__global__ __attribute__((amdgpu_waves_per_eu(8))) void filter_spilling(const float *in, float *out, int steps) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  out[i] = filter(in[i], steps);
}

__global__ __launch_bounds__(BLOCK) void filter_in_registers(const float *in, float *out, int steps) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  out[i] = filter(in[i], steps);
}

// 5. Every fourth element needs a long calculation.

constexpr int ROUNDS = 256;

__host__ __device__ inline float refine(float value) {
  for (int round = 0; round < ROUNDS; round++)
    value = 0.99f * value + 0.01f; // Slow: when only some of a wave's threads come here.
  return value;
}

__global__ void refine_divergent(const float *in, float *out) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  out[i] = i % 4 == 0 ? refine(in[i]) : in[i];
}

// Each thread takes four elements, so all do the same.
__global__ void refine_uniform(const float4 *in, float4 *out) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  float4 values = in[i];
  values.x = refine(values.x);
  out[i] = values;
}

// Runs a kernel on an output of its own, and compares each element with the host's.
template <typename Launch, typename Expect> void check(const char *name, Launch launch, Expect expect) {
  DeviceArray<float> out(ITEMS);
  launch(out);
  std::vector<float> expected(ITEMS);
  for (int i = 0; i < ITEMS; i++) expected[i] = expect(i);
  verify(name, out.to_host(), expected, 1e-4);
}

int main() {
  auto a = random_vector<float>(ITEMS, -1, 1), b = random_vector<float>(ITEMS, -1, 1);
  DeviceArray<float> gpu_a(a), gpu_b(b);
  const int blocks = ITEMS / BLOCK;

  auto product = [&](int i) {
    float sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += a[i / SIZE * DEPTH + k] * b[k * SIZE + i % SIZE];
    return sum;
  };
  dim3 tiles(SIZE / TILE, SIZE / TILE), tile(TILE, TILE);
  check("gemm_naive", [&](float *out) { gemm_naive<<<tiles, tile>>>(gpu_a, gpu_b, out, DEPTH); }, product);
  check("gemm_tiled", [&](float *out) { gemm_tiled<<<tiles, tile>>>(gpu_a, gpu_b, out, DEPTH); }, product);

  auto sum = [&](int i) { return a[i] + b[i]; };
  check("add_strided", [&](float *out) { add_strided<<<blocks, BLOCK>>>(gpu_a, gpu_b, out); }, sum);
  check("add_coalesced", [&](float *out) { add_coalesced<<<blocks, BLOCK>>>(gpu_a, gpu_b, out); }, sum);

  auto row = [&](int i) { return std::accumulate(&a[i % SIDE * SIDE], &a[i % SIDE * SIDE + SIDE], 0.0f); };
  check("rows_conflicting", [&](float *out) { rows_conflicting<<<blocks, BLOCK>>>(gpu_a, out, SIDE); }, row);
  check("rows_padded", [&](float *out) { rows_padded<<<blocks, BLOCK>>>(gpu_a, out, SIDE); }, row);

  auto filtered = [&](int i) { return filter(a[i], STEPS); };
  check("filter_spilling", [&](float *out) { filter_spilling<<<blocks, BLOCK>>>(gpu_a, out, STEPS); }, filtered);
  check("filter_in_registers", [&](float *out) { filter_in_registers<<<blocks, BLOCK>>>(gpu_a, out, STEPS); }, filtered);

  auto refined = [&](int i) { return i % 4 == 0 ? refine(a[i]) : a[i]; };
  auto fours = [](float *values) { return reinterpret_cast<float4 *>(values); };
  check("refine_divergent", [&](float *out) { refine_divergent<<<blocks, BLOCK>>>(gpu_a, out); }, refined);
  check("refine_uniform", [&](float *out) { refine_uniform<<<blocks / 4, BLOCK>>>(fours(gpu_a), fours(out)); }, refined);
}
