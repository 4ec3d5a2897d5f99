// With no argument it has three bugs. `order` prints the order in which waves ran, and `sound` has no bug.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

__global__ void overrun(float *x, int n) {
  x[blockIdx.x * blockDim.x + threadIdx.x] = n; // overrun
}

__global__ void reverse(float *x) {
  __shared__ float tile[128];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = x[threadIdx.x]; // early side
  x[threadIdx.x] = tile[127 - threadIdx.x]; // late side
}

__global__ void clear(float *x) { x[threadIdx.x] = 0; }

__global__ void accumulate(float *x) {
  x[threadIdx.x] += 1; // unwritten
}

__global__ void queue_up(int *order) {
  if (threadIdx.x % 64 == 0) order[1 + atomicAdd(order, 1)] = 4 * blockIdx.x + threadIdx.x / 64;
}

// Each workgroup waits for the one before, which only the hardware's order of starting them makes safe.
__global__ void chain(int *done) {
  if (threadIdx.x != 0) return;
  while (blockIdx.x > 0 && atomicAdd(&done[blockIdx.x - 1], 0) == 0) {}
  atomicAdd(&done[blockIdx.x], 1);
}

template <class T> T *allocate(int count) {
  T *data = nullptr;
  return hipMalloc(&data, count * sizeof(T)) == hipSuccess ? data : nullptr;
}

int main(int count, char **words) {
  const char *mode = count > 1 ? words[1] : "";
  float *x = allocate<float>(1000), *y = allocate<float>(64);
  int *order = allocate<int>(300), host[300];
  if (hipMemset(order, 0, sizeof host) != hipSuccess) return 2;
  if (!strcmp(mode, "order")) {
    queue_up<<<8, 256>>>(order);
  } else if (!strcmp(mode, "chain")) {
    chain<<<33, 1024, 60000>>>(order);
  } else if (!strcmp(mode, "sound")) {
    clear<<<1, 64>>>(y);
    accumulate<<<1, 64>>>(y);
  } else {
    for (int launch = 0; launch < 3; launch++) overrun<<<4, 256>>>(x, 1000);
    reverse<<<1, 128>>>(x);
    accumulate<<<1, 64>>>(y);
  }
  if (hipMemcpy(host, order, sizeof host, hipMemcpyDeviceToHost) != hipSuccess) return 2;
  for (int place = 1; place <= 32; place++) printf("%d ", host[place]);
  return 7;
}
