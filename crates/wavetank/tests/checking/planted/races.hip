// Data races between waves and between workgroups.
#include "planted.h"

#define AGENT __HIP_MEMORY_SCOPE_AGENT
#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP

PROGRAM(reverse_without_barrier) {
template <bool bug> __global__ void reverse(int* out) {
  __shared__ int tile[128];
  tile[threadIdx.x] = threadIdx.x;  // <- other
  if (!bug) __syncthreads();
  int value = tile[127 - threadIdx.x];  // <- lds-race +uninitialized
  out[threadIdx.x] = value;
}
template <bool bug> bool run() {
  int* out = unwritten(128);
  reverse<bug><<<1, 128>>>(out);
  return holds(out, 128, [](int i) { return 127 - i; });
}
}

PROGRAM(tile_refilled_too_soon) {
template <bool bug> __global__ void sum_tiles(int* out, int tiles) {
  __shared__ int tile[128];
  int sum = 0;
  for (int t = 0; t < tiles; t++) {
    tile[threadIdx.x] = t + threadIdx.x;  // <- lds-race
    __syncthreads();
    sum += tile[127 - threadIdx.x];  // <- other
    if (!bug) __syncthreads();
  }
  out[threadIdx.x] = sum;
}
template <bool bug> bool run() {
  int* out = unwritten(128);
  sum_tiles<bug><<<1, 128>>>(out, 3);
  return holds(out, 128, [](int i) { return 3 * (127 - i) + 3; });
}
}

// The twin's last steps have no barrier either, but stay within one wave.
PROGRAM(reduction_drops_barriers_too_soon) {
template <bool bug> __global__ void sum(int* out) {
  __shared__ int tile[256];
  int i = threadIdx.x;
  tile[i] = i;
  __syncthreads();
  for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
    if (i < stride) tile[i] += tile[i + stride];  // <- lds-race other
    if (stride > (bug ? 128 : 64)) __syncthreads();
    __builtin_amdgcn_wave_barrier();
  }
  if (i == 0) *out = tile[0];
}
template <bool bug> bool run() {
  int* out = unwritten(1);
  sum<bug><<<1, 256>>>(out);
  return equals(out, 255 * 128);
}
}

PROGRAM(lds_histogram_without_atomics) {
template <bool bug> __global__ void histogram(int* out, const int* in) {
  __shared__ int bins[64];
  if (threadIdx.x < 64) bins[threadIdx.x] = 0;
  __syncthreads();
  int* bin = &bins[in[threadIdx.x] & 63];
  if (bug) ++*bin;  // <- lds-race other
  else atomicAdd(bin, 1);
  __syncthreads();
  if (threadIdx.x < 64) out[threadIdx.x] = bins[threadIdx.x];
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  histogram<bug><<<1, 256>>>(out, counting(256));
  return holds(out, 64, [](int) { return 4; });
}
}

PROGRAM(lds_cleared_while_counting) {
template <bool bug> __global__ void histogram(int* out, const int* in) {
  __shared__ int bins[16];
  if (threadIdx.x < 16) bins[threadIdx.x] = 0;  // <- other
  if (!bug) __syncthreads();
  atomicAdd(&bins[in[threadIdx.x] & 15], 1);  // <- lds-race +uninitialized
  __syncthreads();
  if (threadIdx.x < 16) out[threadIdx.x] = bins[threadIdx.x];
}
template <bool bug> bool run() {
  int* out = unwritten(16);
  histogram<bug><<<1, 128>>>(out, counting(128));
  return holds(out, 16, [](int) { return 8; });
}
}

PROGRAM(fence_instead_of_barrier) {
template <bool bug> __global__ void reverse(int* out, int* staging) {
  staging[threadIdx.x] = threadIdx.x;  // <- other
  if (bug) __threadfence_block();
  else __syncthreads();
  int value = staging[127 - threadIdx.x];  // <- global-race
  out[threadIdx.x] = value;
}
template <bool bug> bool run() {
  int* out = unwritten(128);
  reverse<bug><<<1, 128>>>(out, zeros(128));
  return holds(out, 128, [](int i) { return 127 - i; });
}
}

PROGRAM(total_without_atomics) {
template <bool bug> __global__ void sum(int* total) {
  if (threadIdx.x != 0) return;
  if (bug) *total += blockIdx.x + 1;  // <- global-race other
  else atomicAdd(total, blockIdx.x + 1);
}
template <bool bug> bool run() {
  int* total = zeros(1);
  sum<bug><<<4, 64>>>(total);
  return equals(total, 10);
}
}

PROGRAM(half_atomic_in_pinned_memory) {
template <bool bug> __global__ void sum(int* totals) {
  atomicAdd(totals + 64, 1);
  if (bug) totals[threadIdx.x] += blockIdx.x + 1;  // <- global-race other
  else atomicAdd(totals + threadIdx.x, blockIdx.x + 1);
}
template <bool bug> bool run() {
  int* totals;
  HIP(hipHostMalloc(&totals, 65 * sizeof(int)));
  std::memset(totals, 0, 65 * sizeof(int));
  sum<bug><<<4, 64>>>(totals);
  return holds(totals, 64, [](int) { return 10; });
}
}

PROGRAM(index_lacks_the_workgroup) {
template <bool bug> __global__ void number(int* out) {
  out[bug ? threadIdx.x : global_id()] = global_id();  // <- global-race other
}
template <bool bug> bool run() {
  int* out = zeros(256);
  number<bug><<<4, 64>>>(out);
  return holds(out, 256, identity);
}
}

PROGRAM(barrier_taken_for_a_grid_barrier) {
__global__ void shift(int* out, const int* in, int n) {
  int right = in[(global_id() + 1) % n];  // <- other
  __syncthreads();
  out[global_id()] = right;  // <- global-race
}
template <bool bug> bool run() {
  int *in = counting(256), *out = bug ? in : unwritten(256);
  shift<<<2, 128>>>(out, in, 256);
  return holds(out, 256, [](int i) { return (i + 1) % 256; });
}
}

PROGRAM(flag_without_release) {
template <bool bug> __global__ void pass(int* out, int* message, int* flag) {
  if (blockIdx.x == 0) {
    message[threadIdx.x] = threadIdx.x + 1;  // <- other
    __hip_atomic_store(flag, 1, bug ? __ATOMIC_RELAXED : __ATOMIC_RELEASE, AGENT);
  } else {
    while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, AGENT)) {}
    int value = message[threadIdx.x];  // <- global-race
    out[threadIdx.x] = value - 1;
  }
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  pass<bug><<<2, 64>>>(out, zeros(64), zeros(1));
  return holds(out, 64, identity);
}
}

PROGRAM(flag_without_acquire) {
template <bool bug> __global__ void pass(int* out, int* message, int* flag) {
  if (blockIdx.x == 0) {
    message[threadIdx.x] = threadIdx.x + 1;  // <- other
    __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, AGENT);
  } else {
    while (!__hip_atomic_load(flag, bug ? __ATOMIC_RELAXED : __ATOMIC_ACQUIRE, AGENT)) {}
    int value = message[threadIdx.x];  // <- global-race
    out[threadIdx.x] = value - 1;
  }
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  pass<bug><<<2, 64>>>(out, zeros(64), zeros(1));
  return holds(out, 64, identity);
}
}

PROGRAM(flag_for_each_lane_without_release) {
template <bool bug> __global__ void pass(int* out, int* message, int* flags) {
  if (blockIdx.x == 0) {
    message[threadIdx.x] = threadIdx.x + 1;  // <- other
    __hip_atomic_store(flags + threadIdx.x, 1, bug ? __ATOMIC_RELAXED : __ATOMIC_RELEASE, AGENT);
  } else {
    while (!__hip_atomic_load(flags + threadIdx.x, __ATOMIC_ACQUIRE, AGENT)) {}
    int value = message[threadIdx.x];  // <- global-race
    out[threadIdx.x] = value - 1;
  }
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  pass<bug><<<2, 64>>>(out, zeros(64), zeros(64));
  return holds(out, 64, identity);
}
}

PROGRAM(votes_that_are_not_atomic) {
template <bool bug> __global__ void vote(int* out, int* choice) {
  if (bug) choice[threadIdx.x] = blockIdx.x;  // <- global-race other
  else __hip_atomic_store(choice + threadIdx.x, blockIdx.x, __ATOMIC_RELAXED, AGENT);
  out[global_id()] = bug || __hip_atomic_load(choice + (threadIdx.x ^ 1), __ATOMIC_RELAXED, AGENT) < 4;
}
template <bool bug> bool run() {
  int* out = unwritten(256);
  vote<bug><<<4, 64>>>(out, zeros(64));
  return holds(out, 256, [](int) { return 1; });
}
}

PROGRAM(fences_of_workgroup_scope) {
template <bool bug> __global__ void pass(int* out, int* message, volatile int* flag) {
  if (blockIdx.x == 0) {
    message[threadIdx.x] = threadIdx.x + 1;  // <- other
    bug ? __threadfence_block() : __threadfence();
    *flag = 1;
  } else {
    while (!*flag) {}
    bug ? __threadfence_block() : __threadfence();
    int value = message[threadIdx.x];  // <- global-race
    out[threadIdx.x] = value - 1;
  }
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  pass<bug><<<2, 64>>>(out, zeros(64), zeros(1));
  return holds(out, 64, identity);
}
}

PROGRAM(release_of_workgroup_scope) {
template <bool bug> __global__ void pass(int* out, int* message, int* flag) {
  if (blockIdx.x == 0) {
    message[threadIdx.x] = threadIdx.x + 1;  // <- other
    if (threadIdx.x == 0) __hip_atomic_fetch_add(flag, 1, __ATOMIC_RELEASE, bug ? WORKGROUP : AGENT);
  } else {
    while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, AGENT)) {}
    int value = message[threadIdx.x];  // <- global-race
    out[threadIdx.x] = value - 1;
  }
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  pass<bug><<<2, 64>>>(out, zeros(64), zeros(1));
  return holds(out, 64, identity);
}
}

PROGRAM(atomics_of_workgroup_scope) {
template <int scope> __global__ void report_progress(int* out, int* progress) {
  if (blockIdx.x == 0) __hip_atomic_store(progress, 1, __ATOMIC_RELAXED, scope);  // <- other
  int seen = __hip_atomic_load(progress, __ATOMIC_RELAXED, scope);  // <- global-race
  out[blockIdx.x] = seen <= 1;
}
template <bool bug> bool run() {
  int* out = unwritten(2);
  report_progress<bug ? WORKGROUP : AGENT><<<2, 1>>>(out, zeros(1));
  return holds(out, 2, [](int) { return 1; });
}
}

PROGRAM(lock_without_fences) {
template <bool bug> __global__ void sum(int* total, int* lock) {
  while (atomicCAS(lock, 0, 1)) {}
  if (!bug) __threadfence();
  total[threadIdx.x] += blockIdx.x + 1;  // <- global-race other
  if (!bug) __threadfence();
  atomicExch(lock, 0);
}
template <bool bug> bool run() {
  int* total = zeros(1);
  sum<bug><<<4, 1>>>(total, zeros(1));
  return equals(total, 10);
}
}

PROGRAM(update_after_unlock) {
template <bool bug> __global__ void sum(int* total, int* lock) {
  while (__hip_atomic_exchange(lock, 1, __ATOMIC_ACQUIRE, AGENT)) {}
  int before = total[threadIdx.x];  // <- other
  if (bug) __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, AGENT);
  total[threadIdx.x] = before + blockIdx.x + 1;  // <- global-race
  if (!bug) __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, AGENT);
}
template <bool bug> bool run() {
  int* total = zeros(1);
  sum<bug><<<4, 1>>>(total, zeros(1));
  return equals(total, 10);
}
}

PROGRAM(last_workgroup_without_fence) {
template <bool bug> __global__ void sum(int* total, int* partials, unsigned* finished) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partials[blockIdx.x] = blockIdx.x + 1;  // <- other
    if (!bug) __threadfence();
    is_last = atomicAdd(finished, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last || threadIdx.x >= gridDim.x) return;
  __threadfence();
  int partial = partials[threadIdx.x];  // <- global-race
  atomicAdd(total, partial);
}
template <bool bug> bool run() {
  int* total = zeros(1);
  sum<bug><<<8, 128>>>(total, zeros(8), zeros<unsigned>(1));
  return equals(total, 36);
}
}

PROGRAM(answer_from_another_workgroup) {
template <bool bug> __global__ void relay(int* out, int* message, int* question, int* answer) {
  int lane = threadIdx.x % 64;
  if (blockIdx.x == 1) {
    while (!__hip_atomic_load(question, __ATOMIC_ACQUIRE, AGENT)) {}
    __hip_atomic_store(answer, 1, __ATOMIC_RELEASE, AGENT);
  } else if (threadIdx.x < 64) {
    message[lane] = lane + 1;  // <- other
    if (!bug) __hip_atomic_store(question, 1, __ATOMIC_RELEASE, AGENT);
  } else {
    if (bug) __hip_atomic_store(question, 1, __ATOMIC_RELEASE, AGENT);
    while (!__hip_atomic_load(answer, __ATOMIC_ACQUIRE, AGENT)) {}
    int value = message[lane];  // <- global-race
    out[lane] = value - 1;
  }
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  relay<bug><<<2, 128>>>(out, zeros(64), zeros(1), zeros(1));
  return holds(out, 64, identity);
}
}

PROGRAM(count_that_another_workgroup_completes) {
template <bool bug> __global__ void relay(int* out, int* count, int* turn, int* done) {
  __shared__ int tile[64];
  int lane = threadIdx.x % 64, wave = threadIdx.x / 64;
  if (blockIdx.x == 1) {
    if (threadIdx.x != 0) return;
    __hip_atomic_fetch_add(count, 1, __ATOMIC_RELEASE, AGENT);
    __hip_atomic_store(done, 1, __ATOMIC_RELEASE, AGENT);
  } else if (wave == 0) {
    tile[lane] = lane;  // <- other
    if (!bug && lane == 0) __hip_atomic_fetch_add(count, 1, __ATOMIC_RELEASE, AGENT);
    // Many later flags must neither stand in for that one nor push it out.
    for (int i = 0; i < 20; i++) __hip_atomic_fetch_add(turn, 1, __ATOMIC_RELEASE, AGENT);
  } else if (wave == 1) {
    if (bug && lane == 0) __hip_atomic_fetch_add(count, 1, __ATOMIC_RELEASE, AGENT);
  } else {
    // So it meets only the other workgroup's write of the count.
    while (!__hip_atomic_load(done, __ATOMIC_ACQUIRE, AGENT)) {}
    while (__hip_atomic_load(count, __ATOMIC_ACQUIRE, AGENT) < 2) {}
    int value = tile[lane];  // <- lds-race
    out[lane] = value;
  }
}
template <bool bug> bool run() {
  int* out = unwritten(64);
  relay<bug><<<2, 192>>>(out, zeros(1), zeros(1), zeros(1));
  return holds(out, 64, identity);
}
}
