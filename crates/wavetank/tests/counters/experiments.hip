// Experiments whose counters AMD has published, scaled down. The argument chooses one.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define KERNEL extern "C" __global__ void

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  fprintf(stderr, "%s\n", hipGetErrorString(status));
  exit(1);
}

template <class T> static T *zeros(size_t count) {
  T *buffer;
  check(hipMalloc(&buffer, count * sizeof(T)));
  check(hipMemcpy(buffer, std::vector<T>(count).data(), count * sizeof(T), hipMemcpyHostToDevice));
  return buffer;
}

// The stores never happen, but they keep the read.
template <int Stride> __device__ void read_lds(int *out, bool never) {
  __shared__ int slots[256 * Stride];
  if (never) slots[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  int value = slots[Stride * threadIdx.x];
  asm volatile("" : "+v"(value));
  if (never) out[threadIdx.x] = value;
}
KERNEL lds_in_order(int *out, bool never) { read_lds<1>(out, never); }
KERNEL lds_one_bank(int *out, bool never) { read_lds<32>(out, never); }

static void lds() {
  int *out = zeros<int>(256);
  for (int items : {1, 64, 65, 128, 129, 192, 193, 256}) lds_in_order<<<1, items>>>(out, false);
  for (int items = 1; items <= 20; items++) lds_one_bank<<<1, items>>>(out, false);
  lds_one_bank<<<1, 256>>>(out, false);
}

// Naming a register pins the kernel's count to what the measured compiler asked for. Six SGPRs are reserved.
#define USES(...) asm volatile("" ::: __VA_ARGS__)

__device__ static double heavy(double x, double y) { return sin(pow(x, y)); }

KERNEL __launch_bounds__(256) vgpr_bound(double *out, int rounds) {
  USES("v121", "s61");
  double kept[16];
  for (int i = 0; i < 16; i++) kept[i] = 1 + out[i] + 0.001 * (threadIdx.x + i);
  double sum = 0;
  for (int round = 0; round < rounds; round++) {
    sum += heavy(__shfl(kept[round % 16], round), kept[(round + 5) % 16]);
    kept[(round + 9) % 16] = 2 + sum / 16;
  }
  if (sum == -77) out[threadIdx.x] = sum;
}

KERNEL __launch_bounds__(256) lds_bound(double *out) {
  USES("v95", "s69");
  // Were its size known, the compiler would also take every register that one wave may have.
  extern __shared__ double kept[];
  for (int i = threadIdx.x; i < 8192; i += 256) kept[i] = 1 + 0.001 * i;
  double sum = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < 8192; i += 256) {
    __syncthreads();
    sum += heavy(kept[i], kept[8191 - i]);
  }
  if (sum == -77) out[threadIdx.x] = sum;
}

// Like the measured kernel, it spills a little.
KERNEL __launch_bounds__(1024) __attribute__((amdgpu_waves_per_eu(8))) sgpr_bound(double *out, double seed, int rounds) {
  USES("v63", "s69");
  double kept = seed, sum = 0;
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
    sum += heavy(kept, seed);
    kept = 2 + sum / 16;
  }
  if (sum == -77) out[threadIdx.x] = sum;
}

// As on hardware, only the second launch of each counts. The first warms the instruction cache.
static void occupancy() {
  double *out = zeros<double>(256);
  for (int workgroups : {1, 256}) vgpr_bound<<<workgroups, 256>>>(out, 4);
  for (int workgroups : {1, 40}) lds_bound<<<workgroups, 256, 8192 * sizeof(double)>>>(out);
  for (int workgroups : {1, 320}) sgpr_bound<<<workgroups, 256>>>(out, 1.5, 4);
}

#define ONE_OF_EACH_CLASS                                                                                       \
  "v_add_u32 v0, v1, v2\n v_cmp_eq_i64 vcc, v[2:3], v[4:5]\n v_cvt_f16_f32 v0, v1\n"                            \
  "v_add_f16 v0, v1, v2\n v_mul_f16 v0, v1, v2\n v_fma_f16 v0, v1, v2, v3\n v_sqrt_f16 v0, v1\n"                \
  "v_add_f32 v0, v1, v2\n v_mul_f32 v0, v1, v2\n v_fma_f32 v0, v1, v2, v3\n v_sqrt_f32 v0, v1\n"                \
  "v_add_f64 v[0:1], v[2:3], v[4:5]\n v_mul_f64 v[0:1], v[2:3], v[4:5]\n"                                       \
  "v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]\n v_sqrt_f64 v[0:1], v[2:3]\n"

KERNEL mix() {
  asm volatile(ONE_OF_EACH_CLASS "v_min_f64 v[0:1], v[2:3], v[4:5]\n"
                                 "v_mfma_i32_32x32x8i8 a[0:15], v2, v4, 0\n"
                                 "v_mfma_f32_32x32x8f16 a[0:15], v[2:3], v[4:5], 0\n"
                                 "v_mfma_f32_32x32x8bf16_1k a[0:15], v[2:3], v[4:5], 0\n"
                                 "v_mfma_f32_32x32x2f32 a[0:15], v2, v4, 0\n"
                                 "v_mfma_f64_16x16x4f64 a[0:7], v[2:3], v[4:5], 0" ::: "v7", "a15", "vcc");
}
KERNEL mix_with_no_lanes() { asm volatile("s_mov_b64 exec, 0\n" ONE_OF_EACH_CLASS "s_mov_b64 exec, -1" ::: "v7", "vcc"); }
KERNEL packed() { asm volatile("v_pk_add_f16 v0, v1, v2\n v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[6:7]" ::: "v7"); }

static void instruction_mix() {
  for (auto kernel : {mix, mix_with_no_lanes, packed}) kernel<<<1, 64>>>();
}

#define A_THOUSAND(instruction, ...) asm volatile(".rept 1000\n" instruction "\n.endr" ::: __VA_ARGS__)

KERNEL vector_moves() { A_THOUSAND("v_mov_b32 v0, v1", "v0", "v1"); }
KERNEL matrix() { A_THOUSAND("v_mfma_f32_32x32x8bf16_1k a[0:15], v[0:1], v[2:3], a[0:15]", "v3", "a15"); }
KERNEL nops() { A_THOUSAND("s_nop 0", "memory"); }
KERNEL scalar_moves() { A_THOUSAND("s_mov_b32 s0, s1", "s0", "s1"); }
KERNEL one_lane() {
  if (threadIdx.x % 64 == 0) A_THOUSAND("v_mov_b32 v0, v1", "v0", "v1");
}

static void ipc() {
  for (auto kernel : {vector_moves, matrix, nops, scalar_moves, one_lane})
    for (int workgroups : {1, kernel == matrix ? 4 : kernel == nops ? 64 : 16})
      kernel<<<workgroups, workgroups == 1 ? 64 : 1024>>>();
}

constexpr int SWEPT = 1 << 20, SWEEPS = 2;

#define SWEEP(i, count) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

KERNEL sweep_reading(int *buffer, int sweeps) {
  int sum = 0;
  for (int sweep = 0; sweep < sweeps; sweep++) {
    SWEEP(i, SWEPT) sum += buffer[i];
    asm volatile("" ::: "memory");
  }
  if (sum != 0) buffer[0] = sum;
}
KERNEL sweep_storing(int *buffer, int sweeps) {
  for (int sweep = 0; sweep < sweeps; sweep++) SWEEP(i, SWEPT) buffer[i] = sweep;
}
KERNEL sweep_adding(int *buffer) { SWEEP(i, SWEPT / 10) atomicAdd(&buffer[i], 1); }

static void fabric() {
  size_t bytes = SWEPT * sizeof(int);
  auto fine_grained_on = [&](int gpu) {
    void *buffer;
    check(hipSetDevice(gpu));
    check(hipExtMallocWithFlags(&buffer, bytes, hipDeviceMallocFinegrained));
    check(hipMemcpy(buffer, std::vector<int>(SWEPT).data(), bytes, hipMemcpyHostToDevice));
    check(hipSetDevice(0));
    return static_cast<int *>(buffer);
  };
  auto on_host = [&](unsigned flags) {
    void *buffer;
    check(hipHostMalloc(&buffer, bytes, flags));
    return static_cast<int *>(memset(buffer, 0, bytes));
  };
  check(hipDeviceEnablePeerAccess(1, 0));
  int *host = on_host(hipHostMallocCoherent);
  // As on hardware, the resident workgroups sweep far more than the L2 holds.
  for (int *buffer : {zeros<int>(SWEPT), fine_grained_on(0), fine_grained_on(1), host, on_host(hipHostMallocNonCoherent)})
    sweep_reading<<<8, 1024>>>(buffer, SWEEPS);
  sweep_storing<<<8, 1024>>>(host, SWEEPS);
  sweep_adding<<<8, 1024>>>(host);
}

__device__ __noinline__ void store_anywhere(int *place) { *place = 1; }
__device__ __noinline__ int load_anywhere(int *place) { return *place; }
__device__ __noinline__ void add_anywhere(int *place) { atomicAdd(place, 1); }
__shared__ int in_lds;

// `no` is false, but the compiler cannot know.
KERNEL global_store(int *global, bool) { *global = 1; }
KERNEL generic_store(int *global, bool no) { store_anywhere(no ? global : &in_lds); }
KERNEL global_load(int *global, bool) { asm volatile("" ::"v"(global[threadIdx.x])); }
KERNEL generic_load(int *global, bool no) { asm volatile("" ::"v"(load_anywhere(no ? &in_lds : global))); }
KERNEL global_atomic(int *global, bool) { atomicAdd(global, 1); }
KERNEL generic_atomic(int *global, bool) { add_anywhere(threadIdx.x % 2 ? &in_lds : global); }
KERNEL private_store(int *global, bool no) {
  int mine[1024];
  mine[threadIdx.x] = 1;
  if (no) *global = mine[blockIdx.x];
}

static void address_spaces() {
  int *global = zeros<int>(1);
  for (auto kernel : {global_store, generic_store, global_load, generic_load, global_atomic, generic_atomic, private_store})
    kernel<<<1, kernel == generic_atomic ? 2 : 1>>>(global, false);
}

int main(int, char **argv) {
  std::string wanted = argv[1];
  if (wanted == "lds") lds();
  if (wanted == "occupancy") occupancy();
  if (wanted == "instruction_mix") instruction_mix();
  if (wanted == "ipc") ipc();
  if (wanted == "fabric") fabric();
  if (wanted == "address_spaces") address_spaces();
  check(hipGetLastError());
  check(hipDeviceSynchronize());
}
