// Values that nothing wrote, and values that are not numbers.
#include "planted.h"

PROGRAM(accumulator_not_cleared) {
__global__ void accumulate(int* sums) {
  int before = sums[threadIdx.x];  // <- uninitialized
  sums[threadIdx.x] = before + threadIdx.x;  // <- other
}
template <bool bug> bool run() {
  int* sums = bug ? unwritten(64) : zeros(64);
  accumulate<<<1, 64>>>(sums);
  return holds(sums, 64, identity);
}
}

PROGRAM(copy_of_too_few_bytes) {
__global__ void twice(int* out, const int* in) {
  int value = in[threadIdx.x];  // <- uninitialized
  out[threadIdx.x] = 2 * value;  // <- other
}
template <bool bug> bool run() {
  int host[128], *in = unwritten(128), *out = unwritten(128);
  for (int i = 0; i < 128; i++) host[i] = i;
  HIP(hipMemcpy(in, host, bug ? 128 : sizeof host, hipMemcpyHostToDevice));
  twice<<<1, 128>>>(out, in);
  return holds(out, 128, [](int i) { return 2 * i; });
}
}

PROGRAM(flags_only_ever_set) {
template <bool bug> __global__ void mark(bool* flags) {
  bool is_chosen = threadIdx.x % 3 == 0;
  if (is_chosen || !bug) flags[threadIdx.x] = is_chosen;
}
__global__ void pick(int* out, const bool* flags) {
  if (flags[threadIdx.x]) out[threadIdx.x] = 1;  // <- uninitialized other
}
template <bool bug> bool run() {
  int* out = zeros(64);
  bool* flags = unwritten<bool>(64);
  mark<bug><<<1, 64>>>(flags);
  pick<<<1, 64>>>(out, flags);
  return holds(out, 64, [](int i) { return i % 3 == 0; });
}
}

PROGRAM(grid_rounded_down_leaves_indices) {
__global__ void order(int* indices, int n) {
  if (global_id() < n) indices[global_id()] = n - 1 - global_id();
}
__global__ void gather(int* out, const int* in, const int* indices) {
  int index = indices[threadIdx.x];  // <- uninitialized
  int value = in[index];  // <- other
  out[threadIdx.x] = value;
}
template <bool bug> bool run() {
  int n = 100, *out = unwritten(n), *indices = unwritten(n);
  order<<<bug ? n / 64 : (n + 63) / 64, 64>>>(indices, n);
  gather<<<1, n>>>(out, counting(n), indices);
  return holds(out, n, [](int i) { return 99 - i; });
}
}

PROGRAM(counter_not_cleared) {
__global__ void count(int* counters) {
  atomicAdd(&counters[threadIdx.x % 2], 1);  // <- uninitialized
}
template <bool bug> bool run() {
  int* counters = bug ? unwritten(2) : zeros(2);
  count<<<2, 64>>>(counters);
  return holds(counters, 2, [](int) { return 64; });
}
}

// The twin copies a field that nothing wrote, too, and never uses it.
PROGRAM(unset_field_survives_a_copy) {
struct alignas(16) Particle {
  int position, speed, mass, spare;
};
template <bool bug> __global__ void create(Particle* particles) {
  particles[threadIdx.x].position = threadIdx.x;
  particles[threadIdx.x].speed = 2;
  if (!bug) particles[threadIdx.x].mass = 3;
}
__global__ void copy(Particle* to, const Particle* from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void momentum(int* out, const Particle* particles) {
  int product = particles[threadIdx.x].speed * particles[threadIdx.x].mass;  // <- uninitialized
  out[threadIdx.x] = product;  // <- other
}
template <bool bug> bool run() {
  Particle *first = unwritten<Particle>(64), *second = unwritten<Particle>(64);
  int* out = unwritten(64);
  create<bug><<<1, 64>>>(first);
  copy<<<1, 64>>>(second, first);
  momentum<<<1, 64>>>(out, second);
  return holds(out, 64, [](int) { return 6; });
}
}

PROGRAM(reduction_over_a_partial_tile) {
template <bool bug> __global__ void sum(int* out, const int* in, int n) {
  __shared__ int tile[128];
  int i = threadIdx.x;
  if (i < n || !bug) tile[i] = i < n ? in[i] : 0;
  for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (i < stride) tile[i] += tile[i + stride];  // <- uninitialized
  }
  if (i == 0) *out = tile[0];  // <- other
}
template <bool bug> bool run() {
  int* out = unwritten(1);
  sum<bug><<<1, 128>>>(out, counting(100), 100);
  return equals(out, 4950);
}
}

PROGRAM(lds_histogram_not_cleared) {
template <bool bug> __global__ void histogram(int* out, const int* in) {
  __shared__ int bins[16];
  if (!bug && threadIdx.x < 16) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[in[threadIdx.x] & 15], 1);  // <- uninitialized
  __syncthreads();
  if (threadIdx.x < 16) out[threadIdx.x] = bins[threadIdx.x];
}
template <bool bug> bool run() {
  int* out = unwritten(16);
  histogram<bug><<<1, 128>>>(out, counting(128));
  return holds(out, 16, [](int) { return 8; });
}
}

PROGRAM(lds_flag_not_cleared) {
template <bool bug> __global__ void search(int* out, const int* in, int wanted) {
  __shared__ int found;
  if (!bug && threadIdx.x == 0) found = 0;
  __syncthreads();
  if (in[threadIdx.x] == wanted) found = threadIdx.x + 1;
  __syncthreads();
  if (found) out[threadIdx.x] = 1;  // <- uninitialized other
}
template <bool bug> bool run() {
  int* out = zeros(128);
  search<bug><<<1, 128>>>(out, counting(128), -1);
  return holds(out, 128, [](int) { return 0; });
}
}

PROGRAM(softmax_without_the_maximum) {
template <bool bug> __global__ void weigh(float* out, const float* logits, float maximum) {
  float logit = logits[threadIdx.x] - (bug ? 0 : maximum);
  float weight = __builtin_amdgcn_exp2f(logit);  // <- nan
  out[threadIdx.x] = weight / 2;
}
template <bool bug> bool run() {
  float* out = unwritten<float>(8);
  weigh<bug><<<1, 8>>>(out, filled<float>(8, [](int i) { return 200 - i; }), 200);
  return holds(out, 8, [](int i) { return 0.5 / (1 << i); });
}
}

PROGRAM(mean_of_nothing) {
template <bool bug> __global__ void mean(float* out, const float* sums, const int* counts) {
  int count = counts[threadIdx.x];
  float sum = sums[threadIdx.x];
  float quotient = sum / count;  // <- nan
  out[threadIdx.x] = bug || count ? quotient : 0;
}
template <bool bug> bool run() {
  float* out = unwritten<float>(64);
  mean<bug><<<1, 64>>>(out, filled<float>(64, [](int i) { return i * i; }), counting(64));
  return holds(out, 64, identity);
}
}

PROGRAM(variance_rounds_below_zero) {
template <bool bug> __global__ void deviation(double* out, const double* mean_squares, double mean) {
  double variance = mean_squares[threadIdx.x] - mean * mean;
  double root = sqrt(bug ? variance : fmax(variance, 0.0));  // <- nan
  out[threadIdx.x] = 2 * root;
}
template <bool bug> bool run() {
  double* out = unwritten<double>(8);
  deviation<bug><<<1, 8>>>(out, filled<double>(8, [](int i) { return i ? 9 + i * i : 9 - 1e-12; }), 3);
  return holds(out, 8, [](int i) { return 2 * i; });
}
}

PROGRAM(entropy_of_zero) {
template <bool bug> __global__ void entropy(float* out, const float* probabilities) {
  float p = probabilities[threadIdx.x];
  float bits = log2f(bug ? p : fmaxf(p, 1e-30f));  // <- nan
  out[threadIdx.x] = -p * bits;
}
template <bool bug> bool run() {
  float* out = unwritten<float>(3);
  entropy<bug><<<1, 3>>>(out, filled<float>(3, [](int i) { return i / 2.0; }));
  return holds(out, 3, [](int i) { return i == 1 ? 0.5 : 0; });
}
}

PROGRAM(square_overflows_half_precision) {
template <class Wide> __global__ void square(float* out, const _Float16* in) {
  Wide value = in[threadIdx.x];
  Wide squared = value * value;  // <- nan
  out[threadIdx.x] = squared;
}
template <bool bug> bool run() {
  float* out = unwritten<float>(64);
  auto* in = filled<uint16_t>(64, [](int i) { return i == 40 ? 0x5c00 : 0x4000; });
  square<std::conditional_t<bug, _Float16, float>><<<1, 64>>>(out, reinterpret_cast<_Float16*>(in));
  return holds(out, 64, [](int i) { return i == 40 ? 256 * 256 : 2 * 2; });
}
}
