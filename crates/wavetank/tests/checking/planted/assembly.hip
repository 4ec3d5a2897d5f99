// Inline assembly, where the compiler adds no waits. The lines of one statement all count as its first.
#include "planted.h"

using Floats = float __attribute__((ext_vector_type(4)));
using Halves = _Float16 __attribute__((ext_vector_type(4)));

// Text that only the twin has. The statement passes `bug` as an operand of that name.
#define FIX(text) "\n.if %[bug] == 0\n" text "\n.endif\n"

PROGRAM(load_used_at_once) {
template <bool bug> __global__ void twice(int* out, const int* in) {
  int value;
  asm volatile("global_load_dword %0, %1, off" : "=v"(value) : "v"(in + threadIdx.x));  // <- other
  if (!bug) asm volatile("s_waitcnt vmcnt(0)" : "+v"(value));
  int doubled = 2 * value;  // <- waitcnt
  out[threadIdx.x] = doubled;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  twice<bug><<<1, 64>>>(out, counting(64));
  return holds(out, 64, [](int i) { return 2 * i; });
}
}

PROGRAM(count_too_weak) {
template <bool bug> __global__ void add(int* out, const int* in) {
  int first, second;
  asm volatile("global_load_dword %0, %1, off" : "=&v"(first) : "v"(in + threadIdx.x));
  asm volatile("global_load_dword %0, %1, off offset:256" : "=&v"(second) : "v"(in + threadIdx.x));  // <- other
  asm volatile("s_waitcnt vmcnt(%2)" : "+v"(first), "+v"(second) : "n"(bug ? 1 : 0));
  int sum = first + second;  // <- waitcnt
  out[threadIdx.x] = sum;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  add<bug><<<1, 64>>>(out, counting(128));
  return holds(out, 64, [](int i) { return 2 * i + 64; });
}
}

PROGRAM(wrong_counter_for_lds) {
template <bool bug> __global__ void reverse(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  int value;
  auto* entry = (__attribute__((address_space(3))) int*)&tile[63 - threadIdx.x];
  asm volatile("ds_read_b32 %0, %1" : "=v"(value) : "v"(entry) : "memory");  // <- other
  if (bug) asm volatile("s_waitcnt vmcnt(0)" : "+v"(value));
  else asm volatile("s_waitcnt lgkmcnt(0)" : "+v"(value));
  int doubled = 2 * value;  // <- waitcnt
  out[threadIdx.x] = doubled;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  reverse<bug><<<1, 64>>>(out);
  return holds(out, 64, [](int i) { return 2 * (63 - i); });
}
}

PROGRAM(scalar_loads_taken_to_be_in_order) {
template <bool bug> __global__ void add(int* out, const int* in) {
  int first, second, value;
  asm volatile("s_load_dword %0, %1, 4" : "=&s"(first) : "s"(in));  // <- other
  asm volatile("s_load_dword %0, %1, 128" : "=&s"(second) : "s"(in));
  asm volatile("s_waitcnt lgkmcnt(%0)" : : "n"(bug ? 1 : 0));
  asm volatile("v_mov_b32 %0, %1" : "=v"(value) : "s"(first));  // <- waitcnt
  asm volatile("s_waitcnt lgkmcnt(0)" : "+s"(second), "+v"(value));
  out[threadIdx.x] = value + second;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  add<bug><<<1, 64>>>(out, counting(64));
  return holds(out, 64, [](int) { return 33; });
}
}

PROGRAM(prefetch_register_reused) {
template <bool bug> __global__ void prefetch(int* out, const int* in) {
  int value;
  asm volatile("global_load_dword %0, %1, off" : "=v"(value) : "v"(in + threadIdx.x));  // <- other
  if (!bug) asm volatile("s_waitcnt vmcnt(0)");
  asm volatile("v_mov_b32 %0, 7" : "+v"(value));  // <- waitcnt
  asm volatile("s_waitcnt vmcnt(0)" : "+v"(value));
  out[threadIdx.x] = value;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  prefetch<bug><<<1, 64>>>(out, counting(64));
  return holds(out, 64, [](int) { return 7; });
}
}

PROGRAM(atomic_result_stored_at_once) {
template <bool bug> __global__ void take(int* out, int* counters) {
  int old, *counter = counters + threadIdx.x;
  asm volatile("global_atomic_add %0, %1, %2, off sc0" : "=&v"(old) : "v"(counter), "v"(1) : "memory");  // <- other
  if (!bug) asm volatile("s_waitcnt vmcnt(0)" : "+v"(old));
  out[threadIdx.x] = old;  // <- waitcnt
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  take<bug><<<1, 64>>>(out, counting(64));
  return holds(out, 64, identity);
}
}

PROGRAM(dpp_of_a_fresh_result) {
template <bool bug> __global__ void swap_pairs(int* out) {
  int doubled, swapped;
  asm volatile("v_add_u32 %0, %2, %2" FIX("s_nop 1")  // <- hazard other
               "v_mov_b32_dpp %1, %0 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf"
               : "=&v"(doubled), "=v"(swapped) : "v"(threadIdx.x), [bug] "n"(+bug));
  out[threadIdx.x] = swapped;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  swap_pairs<bug><<<1, 64>>>(out);
  return holds(out, 64, [](int i) { return 2 * (i ^ 1); });
}
}

PROGRAM(lane_chosen_by_a_fresh_sgpr) {
template <bool bug> __global__ void broadcast(int* out) {
  int lane, value;
  asm volatile("s_nop 0\n v_readfirstlane_b32 %0, %2\n s_nop 2" FIX("s_nop 0")  // <- hazard other
               "v_readlane_b32 %1, %2, %0\n s_nop 1"
               : "=&s"(lane), "=s"(value) : "v"(threadIdx.x + 5), [bug] "n"(+bug));
  out[threadIdx.x] = value;
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  broadcast<bug><<<1, 64>>>(out);
  return holds(out, 64, [](int) { return 10; });
}
}

PROGRAM(address_from_readfirstlane) {
template <bool bug> __global__ void load_row(int* out, const int* in) {
  auto row = reinterpret_cast<uintptr_t>(in + threadIdx.x / 64 * 64);
  int value;
  asm volatile("s_nop 0\n v_readfirstlane_b32 s20, %1\n v_readfirstlane_b32 s21, %2"  // <- hazard other
               FIX("s_nop 4") "global_load_dword %0, %3, s[20:21]\n s_waitcnt vmcnt(0)"
               : "=v"(value) : "v"(uint32_t(row)), "v"(uint32_t(row >> 32)), "v"(threadIdx.x % 64 * 4), [bug] "n"(+bug)
               : "s20", "s21");
  out[threadIdx.x] = value;
}
template <bool bug> bool run() {
  int* out = unwritten(128);
  load_row<bug><<<1, 128>>>(out, counting(128));
  return holds(out, 128, identity);
}
}

PROGRAM(transcendental_used_at_once) {
template <bool bug> __global__ void power(float* out) {
  float value = threadIdx.x;
  asm volatile("v_exp_f32 %0, %0" FIX("s_nop 0") "v_add_f32 %0, 1.0, %0"  // <- hazard other
               : "+v"(value) : [bug] "n"(+bug));
  out[threadIdx.x] = value;
}
template <bool bug> bool run() {
  float* out = unwritten<float>(16);
  power<bug><<<1, 16>>>(out);
  return holds(out, 16, [](int i) { return (1 << i) + 1; });
}
}

PROGRAM(wide_store_overwritten) {
template <bool bug> __global__ void fill(int* out) {
  asm volatile("v_mov_b64 v[20:21], -1\n v_mov_b64 v[22:23], -1\n"  // <- hazard other
               "global_store_dwordx4 %0, v[20:23], off" FIX("s_nop 1") "v_mov_b32 v23, 0"
               : : "v"(out + 4 * threadIdx.x), [bug] "n"(+bug) : "v20", "v21", "v22", "v23", "memory");
}
template <bool bug> bool run() {
  int* out = unwritten(256);
  fill<bug><<<1, 64>>>(out);
  return holds(out, 256, [](int) { return -1; });
}
}

PROGRAM(matrix_result_read_early) {
template <bool bug> __global__ void multiply(float* out) {
  Halves ones = 1;
  Floats product;
  asm volatile("s_nop 1\n v_mfma_f32_16x16x16_f16 %0, %1, %1, 0\n s_nop %2"  // <- other
               : "=&v"(product) : "v"(ones), "n"(bug ? 1 : 6));
  asm volatile("v_add_f32 %0, %0, %0" : "+v"(product.x));  // <- hazard
  out[threadIdx.x] = product.x;
}
template <bool bug> bool run() {
  float* out = unwritten<float>(64);
  multiply<bug><<<1, 64>>>(out);
  return holds(out, 64, [](int) { return 32; });
}
}

PROGRAM(matrix_source_just_written) {
template <bool bug> __global__ void multiply(float* out) {
  float twos;
  Floats product;
  asm volatile("v_mov_b32 %1, 2.0" FIX("s_nop 1")  // <- hazard other
               "v_mfma_f32_16x16x4_f32 %0, %1, %1, 0\n s_nop 7\n s_nop 3"
               : "=&v"(product), "=&v"(twos) : [bug] "n"(+bug));
  out[threadIdx.x] = product.x;
}
template <bool bug> bool run() {
  float* out = unwritten<float>(64);
  multiply<bug><<<1, 64>>>(out);
  return holds(out, 64, [](int) { return 16; });
}
}
