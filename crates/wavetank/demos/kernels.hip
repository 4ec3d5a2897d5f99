// The kernels of `wavetank demo`. `cargo xtask demos` compiles them to kernels.bundle.
// They use clang's built-in functions in place of HIP's headers, so building them needs no ROCm.

#define __global__ extern "C" __attribute__((global))
#define __device__ static __attribute__((device))
#define __shared__ __attribute__((shared))

__device__ unsigned thread_x() { return __builtin_amdgcn_workitem_id_x(); }
__device__ unsigned thread_y() { return __builtin_amdgcn_workitem_id_y(); }
__device__ unsigned global_x() { return __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + thread_x(); }
__device__ unsigned global_y() { return __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y() + thread_y(); }
__device__ unsigned threads_in_grid() { return __builtin_amdgcn_grid_size_x(); }

__device__ void atomic_add(unsigned *total, unsigned value) { __atomic_fetch_add(total, value, __ATOMIC_RELAXED); }

__device__ void sync_threads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// y = a * x + y, with one thread for each element.
__global__ void saxpy(float a, const float *x, float *y, unsigned n) {
  unsigned i = global_x();
  if (i < n) y[i] = __builtin_fmaf(a, x[i], y[i]);
}

// c = a * b for n x n matrices. Each 16 x 16 block stages tiles in LDS; n is a multiple of 16.
__global__ void matmul(const float *a, const float *b, float *c, unsigned n) {
  constexpr unsigned TILE = 16;
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  unsigned x = thread_x(), y = thread_y(), column = global_x(), row = global_y();
  float sum = 0;
  for (unsigned start = 0; start < n; start += TILE) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    sync_threads();
    for (unsigned k = 0; k < TILE; k++) sum = __builtin_fmaf(a_tile[y][k], b_tile[k][x], sum);
    sync_threads();
  }
  c[row * n + column] = sum;
}

// Adds n values to *total. The 64 lanes of a wave combine their sums without touching memory.
__global__ void reduce(const unsigned *values, unsigned *total, unsigned n) {
  unsigned lane = thread_x() % 64, sum = 0;
  for (unsigned i = global_x(); i < n; i += threads_in_grid()) sum += values[i];
  for (unsigned distance = 32; distance > 0; distance /= 2) sum += __builtin_amdgcn_ds_bpermute(4 * (lane ^ distance), sum);
  if (lane == 0) atomic_add(total, sum);
}

// Counts each byte value. A block of 256 threads counts in LDS first, so that few atomics reach memory.
__global__ void histogram(const unsigned char *bytes, unsigned *bins, unsigned n) {
  __shared__ unsigned counts[256];
  counts[thread_x()] = 0;
  sync_threads();
  for (unsigned i = global_x(); i < n; i += threads_in_grid()) atomic_add(&counts[bytes[i]], 1);
  sync_threads();
  atomic_add(&bins[thread_x()], counts[thread_x()]);
}

// How many steps each point of an n x n image takes to escape. Lanes leave the loop at different times.
__global__ void mandelbrot(unsigned *steps, unsigned n, float pixel_size, unsigned limit) {
  float c_real = global_x() * pixel_size - 2.0f, c_imaginary = global_y() * pixel_size - 1.5f;
  float real = 0, imaginary = 0;
  unsigned step = 0;
  for (; step < limit && real * real + imaginary * imaginary <= 4.0f; step++) {
    float next_real = real * real - imaginary * imaginary + c_real;
    imaginary = 2.0f * real * imaginary + c_imaginary;
    real = next_real;
  }
  steps[global_y() * n + global_x()] = step;
}
