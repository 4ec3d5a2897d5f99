// Barriers that waves miss, and waits that never end.
#include "planted.h"

PROGRAM(barrier_inside_a_guard) {
template <bool bug> __global__ void reverse(int* out, int n) {
  __shared__ int tile[128];
  int i = threadIdx.x;
  if (i < n) {
    tile[i] = i;
    if (bug) __syncthreads();  // <- barrier
  }
  if (!bug) __syncthreads();
  if (i < n) out[i] = tile[n - 1 - i];
}
template <bool bug> bool run() {
  int* out = unwritten(100);
  reverse<bug><<<1, 256>>>(out, 100);
  return holds(out, 100, [](int i) { return 99 - i; });
}
}

PROGRAM(return_before_barrier) {
template <bool bug> __global__ void reverse(int* out, int n) {
  __shared__ int tile[128];
  int i = global_id(), size = min(128, n - int(blockIdx.x) * 128);
  if (bug && i >= n) return;
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();  // <- barrier
  if (i < n) out[i] = tile[size - 1 - threadIdx.x];
}
template <bool bug> bool run() {
  int* out = unwritten(150);
  reverse<bug><<<2, 128>>>(out, 150);
  return holds(out, 150, [](int i) { return (i < 128 ? 127 : 149) - i; });
}
}

PROGRAM(trip_counts_differ) {
template <bool bug> __global__ void number(int* out, int n) {
  for (int i = threadIdx.x; (bug ? i : i - int(threadIdx.x)) < n; i += blockDim.x) {
    if (i < n) out[i] = i;
    __syncthreads();  // <- barrier
  }
}
template <bool bug> bool run() {
  int* out = unwritten(300);
  number<bug><<<1, 128>>>(out, 300);
  return holds(out, 300, identity);
}
}

PROGRAM(barrier_in_each_branch) {
template <bool bug> __global__ void hand_over(int* out) {
  __shared__ int tile[64];
  if (threadIdx.x < 64) {
    tile[threadIdx.x] = threadIdx.x;
    if (bug) __syncthreads();  // <- barrier
  } else if (bug) {
    __syncthreads();  // <- other
    out[threadIdx.x - 64] = tile[threadIdx.x - 64];
  }
  if (bug) return;
  __syncthreads();
  if (threadIdx.x >= 64) out[threadIdx.x - 64] = tile[threadIdx.x - 64];
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  hand_over<bug><<<1, 128>>>(out);
  return holds(out, 64, identity);
}
}

PROGRAM(flag_that_nobody_sets) {
template <bool bug> __global__ void chain(int* flags) {
  int i = blockIdx.x;
  if (bug || i > 0) {
    while (!__hip_atomic_load(&flags[i], __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}  // <- deadlock
  }
  __hip_atomic_store(&flags[i + 1], i + 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}
template <bool bug> bool run() {
  int* flags = zeros(4);
  chain<bug><<<3, 1>>>(flags);
  return holds(flags, 4, identity);
}
}

// The lane that has the lock cannot go on until the others leave the loop.
PROGRAM(lock_within_a_wave) {
template <bool bug> __global__ void count(int* total, int* lock) {
  if (!bug && threadIdx.x % 64 != 0) return;
  while (atomicCAS(lock, 0, 1)) {}  // <- deadlock
  __threadfence();
  *total += bug ? 1 : 64;
  __threadfence();
  atomicExch(lock, 0);
}
template <bool bug> bool run() {
  int* total = zeros(1);
  count<bug><<<1, 128>>>(total, zeros(1));
  return equals(total, 128);
}
}

PROGRAM(grid_barrier_counts_threads) {
template <bool bug> __global__ void meet(int* out, int* arrived) {
  if (threadIdx.x == 0) {
    int expected = bug ? gridDim.x * blockDim.x : gridDim.x;
    atomicAdd(arrived, 1);
    while (*static_cast<volatile int*>(arrived) < expected) __builtin_amdgcn_s_sleep(1);  // <- deadlock
  }
  __syncthreads();
  out[global_id()] = global_id();
}
template <bool bug> bool run() {
  int* out = unwritten(512);
  meet<bug><<<4, 128>>>(out, zeros(1));
  return holds(out, 512, identity);
}
}

PROGRAM(flag_set_behind_a_barrier) {
template <bool bug> __global__ void signal(int* out) {
  __shared__ int ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (!bug && threadIdx.x == 0) atomicExch(&ready, 1);
  if (threadIdx.x >= 64) {
    while (!__hip_atomic_load(&ready, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {}  // <- deadlock
  }
  __syncthreads();
  if (bug && threadIdx.x == 0) atomicExch(&ready, 1);
  out[threadIdx.x] = threadIdx.x;
}
template <bool bug> bool run() {
  int* out = unwritten(128);
  signal<bug><<<1, 128>>>(out);
  return holds(out, 128, identity);
}
}
