// Accesses to memory that the kernel has no right to.
#include <sys/mman.h>

#include "planted.h"

PROGRAM(guard_off_by_one) {
template <bool bug> __global__ void number(int* out, int n) {
  int i = global_id();
  if (bug ? i <= n : i < n) out[i] = i;  // <- out-of-bounds
}
template <bool bug> bool run() {
  int* out = unwritten(1000);
  number<bug><<<4, 256>>>(out, 1000);
  return holds(out, 1000, identity);
}
}

PROGRAM(no_room_for_terminator) {
__global__ void spell(char* text, int length) {
  int i = threadIdx.x;
  if (i <= length) text[i] = i < length ? 'a' + i : 0;  // <- out-of-bounds
}
template <bool bug> bool run() {
  char* text = unwritten<char>(bug ? 13 : 14);
  spell<<<1, 64>>>(text, 13);
  return holds(text, 13, [](int i) { return 'a' + i; });
}
}

PROGRAM(stencil_before_start) {
template <bool bug> __global__ void difference(int* out, const int* in) {
  int i = global_id(), left = 0;
  if (bug || i > 0) left = in[i - 1];  // <- out-of-bounds
  out[i] = i - left;
}
template <bool bug> bool run() {
  int *out = unwritten(128), *in = counting(128);
  difference<bug><<<2, 64>>>(out, in);
  return holds(out, 128, [](int i) { return i > 0; });
}
}

// The index is the same for all lanes, so the load is scalar.
PROGRAM(scale_for_each_workgroup) {
__global__ void scale(int* __restrict__ out, const int* __restrict__ scales) {
  int factor = scales[blockIdx.x];  // <- out-of-bounds
  out[global_id()] = factor * threadIdx.x;
}
template <bool bug> bool run() {
  int n = 300, groups = (n + 63) / 64, *out = unwritten(groups * 64);
  scale<<<groups, 64>>>(out, counting(bug ? n / 64 : groups));
  return holds(out, n, [](int i) { return i / 64 * (i % 64); });
}
}

// One scalar load fetches both offsets, and only its second half is outside.
PROGRAM(row_offsets_lack_the_end) {
__global__ void lengths(int* __restrict__ out, const int* __restrict__ offsets) {
  int length = offsets[blockIdx.x + 1ul] - offsets[blockIdx.x];  // <- out-of-bounds
  out[blockIdx.x] = length;
}
template <bool bug> bool run() {
  int* out = unwritten(5);
  lengths<<<5, 1>>>(out, filled(bug ? 5 : 6, [](int i) { return i * i; }));
  return holds(out, 5, [](int i) { return 2 * i + 1; });
}
}

PROGRAM(maximum_has_no_bin) {
template <bool bug> __global__ void histogram(int* bins, const int* in, int maximum) {
  int bin = in[threadIdx.x] * 10 / (bug ? maximum : maximum + 1);
  atomicAdd(&bins[bin], 1);  // <- out-of-bounds
}
template <bool bug> bool run() {
  int* bins = zeros(10);
  histogram<bug><<<1, 100>>>(bins, counting(100), 99);
  return holds(bins, 10, [](int) { return 10; });
}
}

PROGRAM(vector_load_over_the_tail) {
__global__ void sum_fours(int* out, const int4* in, int n) {
  if (4 * threadIdx.x >= n) return;
  int4 four = in[threadIdx.x];  // <- out-of-bounds
  out[threadIdx.x] = four.x + four.y + four.z + four.w;
}
template <bool bug> bool run() {
  int *out = unwritten(26), *in = filled(bug ? 102 : 104, [](int i) { return i < 102; });
  sum_fours<<<1, 64>>>(out, reinterpret_cast<int4*>(in), 102);
  return holds(out, 26, [](int i) { return i < 25 ? 4 : 2; });
}
}

PROGRAM(pinned_without_guard) {
template <bool bug> __global__ void number(int* out, int n) {
  int i = global_id();
  if (bug || i < n) out[i] = i;  // <- out-of-bounds
}
template <bool bug> bool run() {
  int* out;
  HIP(hipHostMalloc(&out, 100 * sizeof(int)));
  number<bug><<<2, 64>>>(out, 100);
  return holds(out, 100, identity);
}
}

PROGRAM(managed_size_in_elements) {
__global__ void number(int* out) {
  out[threadIdx.x] = threadIdx.x;  // <- out-of-bounds
}
template <bool bug> bool run() {
  int* out;
  HIP(hipMallocManaged(&out, bug ? 256 : 256 * sizeof(int)));
  number<<<1, 256>>>(out);
  return holds(out, 256, identity);
}
}

PROGRAM(pooled_matrix_with_wrong_stride) {
template <bool bug> __global__ void number(int* out, int rows, int columns) {
  int row = threadIdx.y, column = threadIdx.x;
  out[row * (bug ? rows : columns) + column] = row * columns + column;  // <- out-of-bounds
}
template <bool bug> bool run() {
  int* out;
  HIP(hipMallocAsync(&out, 9 * 7 * sizeof(int), 0));
  number<bug><<<1, dim3(7, 9)>>>(out, 9, 7);
  return holds(out, 9 * 7, identity);
}
}

PROGRAM(optional_bias_is_null) {
template <bool bug> __global__ void add_bias(int* out, const int* bias) {
  int value = threadIdx.x;
  if (bug || bias) value += bias[threadIdx.x];  // <- out-of-bounds
  out[threadIdx.x] = value;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  add_bias<bug><<<1, 64>>>(out, nullptr);
  return holds(out, 64, identity);
}
}

PROGRAM(input_freed_before_launch) {
__global__ void twice(int* out, const int* in) {
  int value = in[threadIdx.x];  // <- use-after-free
  out[threadIdx.x] = 2 * value;
}
template <bool bug> bool run() {
  int *out = unwritten(64), *in = counting(64);
  if (bug) HIP(hipFree(in));
  twice<<<1, 64>>>(out, in);
  if (!bug) HIP(hipFree(in));
  return holds(out, 64, [](int i) { return 2 * i; });
}
}

PROGRAM(stale_pointer_after_growth) {
struct View {
  int* data;
  int size;
};
__global__ void number(View view) {
  for (int i = threadIdx.x; i < view.size; i += blockDim.x) view.data[i] = i;  // <- use-after-free
}
template <bool bug> bool run() {
  View view{unwritten(1 << 20), 100};
  int* grown = unwritten(2 << 20);
  HIP(hipFree(view.data));
  if (!bug) view.data = grown;
  number<<<1, 64>>>(view);
  return holds(grown, 100, identity);
}
}

PROGRAM(freed_earlier_in_the_stream) {
__global__ void number(int* out) { out[threadIdx.x] = threadIdx.x; }
__global__ void twice(int* out, const int* in) {
  int value = in[threadIdx.x];  // <- use-after-free
  out[threadIdx.x] = 2 * value;
}
template <bool bug> bool run() {
  hipStream_t stream;
  HIP(hipStreamCreate(&stream));
  int *out = unwritten(64), *temporary;
  HIP(hipMallocAsync(&temporary, 64 * sizeof(int), stream));
  number<<<1, 64, 0, stream>>>(temporary);
  if (bug) HIP(hipFreeAsync(temporary, stream));
  twice<<<1, 64, 0, stream>>>(out, temporary);
  if (!bug) HIP(hipFreeAsync(temporary, stream));
  return holds(out, 64, [](int i) { return 2 * i; });
}
}

PROGRAM(workgroup_larger_than_tile) {
template <int size> __global__ void reverse(int* out) {
  __shared__ int tile[size];
  tile[threadIdx.x] = threadIdx.x;  // <- lds-out-of-bounds
  __syncthreads();
  out[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
template <bool bug> bool run() {
  int* out = unwritten(128);
  reverse<bug ? 64 : 128><<<1, 128>>>(out);
  return holds(out, 128, [](int i) { return 127 - i; });
}
}

PROGRAM(tile_without_halo) {
template <bool bug> __global__ void shift(int* out) {
  __shared__ int tile[bug ? 100 : 101];
  for (int i = threadIdx.x; i < sizeof tile / sizeof *tile; i += blockDim.x) tile[i] = i;
  __syncthreads();
  int right = tile[threadIdx.x + 1];  // <- lds-out-of-bounds
  out[threadIdx.x] = right - 1;
}
template <bool bug> bool run() {
  int* out = unwritten(100);
  shift<bug><<<1, 100>>>(out);
  return holds(out, 100, identity);
}
}

PROGRAM(dynamic_lds_in_elements) {
__global__ void reverse(int* out) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = threadIdx.x;  // <- lds-out-of-bounds
  __syncthreads();
  out[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
template <bool bug> bool run() {
  int* out = unwritten(128);
  reverse<<<1, 128, bug ? 128 : 128 * sizeof(int)>>>(out);
  return holds(out, 128, [](int i) { return 127 - i; });
}
}

PROGRAM(private_stack_overflows) {
template <int capacity> __global__ void push_and_peek(int* out, const int* in, int depth) {
  int stack[capacity];
#pragma nounroll
  for (int top = 0; top < depth; top++) stack[top] = top;  // <- scratch-out-of-bounds
  out[threadIdx.x] = stack[in[threadIdx.x]];
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  push_and_peek<bug ? 128 : 160><<<1, 64>>>(out, counting(64), 160);
  return holds(out, 64, identity);
}
}

PROGRAM(private_table_indexed_by_byte) {
template <bool bug> __global__ void look_up(int* out, const unsigned char* text, int step) {
  int table[128];
#pragma nounroll
  for (int i = 0; i < 128; i++) table[i] = i * step;
  int letter = text[threadIdx.x];
  int value = table[bug ? letter : letter & 127];  // <- scratch-out-of-bounds
  out[threadIdx.x] = value + 1;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  look_up<bug><<<1, 64>>>(out, filled<unsigned char>(64, [](int i) { return i == 9 ? 233 : i; }), 3);
  return holds(out, 64, [](int i) { return 3 * (i == 9 ? 105 : i) + 1; });
}
}

PROGRAM(constant_table_updated) {
const __device__ int constant[4] = {1, 2, 3, 4};
__device__ int variable[4] = {1, 2, 3, 4};
__device__ __noinline__ void set(int* entry, int value) {
  *entry = value;  // <- read-only
}
template <bool bug> __global__ void update(int* out, bool is_first) {
  int* table = is_first ? const_cast<int*>(bug ? constant : variable) : out;
  set(&table[threadIdx.x], threadIdx.x);
  out[threadIdx.x] = table[threadIdx.x];
}
template <bool bug> bool run() {
  int* out = unwritten(4);
  update<bug><<<1, 4>>>(out, true);
  return holds(out, 4, identity);
}
}

PROGRAM(protected_input_used_as_output) {
__global__ void increment(int* out, const int* in) {
  int value = in[threadIdx.x];
  out[threadIdx.x] = value + 1;  // <- read-only
}
template <bool bug> bool run() {
  int* in = static_cast<int*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (int i = 0; i < 64; i++) in[i] = i - 1;
  int *out = zeros(64), *mapped;
  HIP(hipHostRegister(in, 4096, hipHostRegisterMapped));
  HIP(hipHostGetDevicePointer(reinterpret_cast<void**>(&mapped), in, 0));
  REQUIRE(mprotect(in, 4096, PROT_READ) == 0);
  increment<<<1, 64>>>(bug ? mapped : out, mapped);
  return holds(out, 64, identity);
}
}
