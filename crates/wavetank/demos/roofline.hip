// The microbenchmarks behind roofline.csv. `cargo xtask demos` compiles them to roofline.bundle.
// Each repeats a step `rounds` times, and reports the bytes or operations of one wave's step in result[0].

#define __global__ extern "C" __attribute__((global))
#define __device__ static __attribute__((device))
#define __shared__ __attribute__((shared))

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));
using Piece = Vector<unsigned, 4>;
constexpr unsigned LANES = 64, LOADS = 4;

__device__ unsigned thread() { return __builtin_amdgcn_workitem_id_x(); }

// Storing the outcome keeps the compiler from dropping the work.
template <class T> __device__ void report(unsigned *result, unsigned work, T outcome) {
  if (thread() == 0) result[0] = work;
  if (outcome == T(12345)) result[1] = 1;
}

// Workgroup w starts at piece w * spacing, and moves on by `stride`. Where it wraps decides which level answers.
__global__ void read(unsigned *result, unsigned rounds, const Piece *data, unsigned spacing, unsigned stride, unsigned mask) {
  unsigned at = __builtin_amdgcn_workgroup_id_x() * spacing + thread();
  Piece sum = 0;
#pragma nounroll
  for (unsigned round = 0; round < rounds; round++)
    for (unsigned load = 0; load < LOADS; load++, at += stride) sum ^= data[at & mask];
  report(result, LOADS * LANES * sizeof(Piece), sum.x ^ sum.y ^ sum.z ^ sum.w);
}

__global__ void read_lds(unsigned *result, unsigned rounds) {
  constexpr unsigned STARTS = 128;
  __shared__ Piece pieces[STARTS + LOADS * LANES];
  for (unsigned at = thread(); at < STARTS + LOADS * LANES; at += __builtin_amdgcn_workgroup_size_x()) pieces[at] = at;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  Piece sum = 0;
#pragma nounroll
  for (unsigned round = 0; round < rounds; round++)
    for (unsigned load = 0; load < LOADS; load++) sum ^= pieces[(thread() + round * LANES) % STARTS + load * LANES];
  report(result, LOADS * LANES * sizeof(Piece), sum.x ^ sum.y ^ sum.z ^ sum.w);
}

template <class T> __device__ void multiply_add(unsigned *result, unsigned rounds) {
  constexpr unsigned CHAINS = 4, DEPTH = 8;
  T factor = T(1) / T(thread() + 2), sums[CHAINS] = {1, 2, 3, 4};
#pragma nounroll
  for (unsigned round = 0; round < rounds; round++)
    for (unsigned step = 0; step < DEPTH; step++)
      for (T &sum : sums) sum = __builtin_elementwise_fma(sum, factor, T(1));
  report(result, 2 * CHAINS * DEPTH * LANES, sums[0] + sums[1] + sums[2] + sums[3]);
}

__global__ void fma_f32(unsigned *result, unsigned rounds) { multiply_add<float>(result, rounds); }
__global__ void fma_f64(unsigned *result, unsigned rounds) { multiply_add<double>(result, rounds); }

// Each step multiplies a SIDE x DEPTH matrix by a DEPTH x SIDE one, twice.
#define MATRIX(name, Sum, SIDE, DEPTH, Input, instruction, ...)                           \
  __global__ void name(unsigned *result, unsigned rounds) {                               \
    Input input = thread() % 2;                                                           \
    Vector<Sum, SIDE * SIDE / LANES> sums[2] = {0, 1};                                    \
    _Pragma("nounroll") for (unsigned round = 0; round < rounds; round++)                 \
      for (auto &sum : sums)                                                              \
        sum = __builtin_amdgcn_##instruction(input, input, sum, __VA_ARGS__);             \
    report(result, 2 * 2 * SIDE * SIDE * DEPTH, sums[0][0] + sums[1][0]);                 \
  }

using Half4 = Vector<_Float16, 4>;
using Half8 = Vector<_Float16, 8>;
using Brain2 = Vector<short, 2>;
using Brain4 = Vector<short, 4>;
using Brain8 = Vector<__bf16, 8>;
using Int4 = Vector<int, 4>;
using Int8 = Vector<int, 8>;

// For each type, the architecture's fastest instruction.
MATRIX(mfma_f32, float, 32, 2, float, mfma_f32_32x32x2f32, 0, 0, 0)
#if !defined(__gfx908__)
MATRIX(mfma_f64, double, 16, 4, double, mfma_f64_16x16x4f64, 0, 0, 0)
#endif

#if defined(__gfx950__)
MATRIX(mfma_f16, float, 32, 16, Half8, mfma_f32_32x32x16_f16, 0, 0, 0)
MATRIX(mfma_bf16, float, 32, 16, Brain8, mfma_f32_32x32x16_bf16, 0, 0, 0)
MATRIX(mfma_i8, int, 32, 32, Int4, mfma_i32_32x32x32_i8, 0, 0, 0)
MATRIX(mfma_f8, float, 32, 64, Int8, mfma_scale_f32_32x32x64_f8f6f4, 0, 0, 0, 0, 0, 0)
MATRIX(mfma_f4, float, 32, 64, Int8, mfma_scale_f32_32x32x64_f8f6f4, 4, 4, 0, 0, 0, 0)
#else
MATRIX(mfma_f16, float, 32, 8, Half4, mfma_f32_32x32x8f16, 0, 0, 0)
#if defined(__gfx908__)
MATRIX(mfma_bf16, float, 32, 4, Brain2, mfma_f32_32x32x4bf16, 0, 0, 0)
#else
MATRIX(mfma_bf16, float, 32, 8, Brain4, mfma_f32_32x32x8bf16_1k, 0, 0, 0)
#endif
#if defined(__gfx942__)
MATRIX(mfma_i8, int, 32, 16, long, mfma_i32_32x32x16_i8, 0, 0, 0)
MATRIX(mfma_f8, float, 32, 16, long, mfma_f32_32x32x16_fp8_fp8, 0, 0, 0)
#else
MATRIX(mfma_i8, int, 32, 8, int, mfma_i32_32x32x8i8, 0, 0, 0)
#endif
#endif
