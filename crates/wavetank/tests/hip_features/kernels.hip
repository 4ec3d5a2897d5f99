// What kernels ask of the runtime: grid-wide barriers, printing, a heap, a stack, and code made at run time.
#include "common.h"
// These need the runtime's header first.
#include <hip/hip_cooperative_groups.h>
#include <hip/hiprtc.h>

#include <cassert>

// In each round every workgroup takes its neighbour's value, which is right only if all wait for each other.
__global__ void rotate(int *values, int rounds) {
  auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < rounds; round++) {
    int neighbours = values[(blockIdx.x + 1) % gridDim.x];
    grid.sync();
    if (threadIdx.x == 0) values[blockIdx.x] = neighbours;
    grid.sync();
  }
}

void cooperative() {
  hipDeviceProp_t device;
  HIP(hipGetDeviceProperties(&device, 0));
  int groups = device.multiProcessorCount, rounds = 3;
  std::vector<int> start(groups);
  for (int i = 0; i < groups; i++) start[i] = i;
  int *values = on_device(start);
  void *arguments[] = {&values, &rounds};
  HIP(hipLaunchCooperativeKernel((void *)rotate, groups, 128, arguments, 0, nullptr));
  std::vector<int> end = on_host(values, groups);
  for (int i = 0; i < groups; i++) REQUIRE(end[i] == (i + rounds) % groups);
}

__global__ void greet() {
  if (threadIdx.x % 64 == 5) printf("%s %d of %u: %.2f\n", "lane", int(threadIdx.x), blockIdx.x, 0.25 * threadIdx.x);
}

void print() { greet<<<2, 128>>>(); }

__global__ void insist(int value) { assert(value == 1); }

void failed_assertion() {
  insist<<<1, 1>>>(1);
  HIP(hipDeviceSynchronize());
  std::puts("the first holds");
  std::fflush(stdout);
  insist<<<1, 1>>>(2);
}

__global__ void fill_new_blocks(int **blocks) {
  int id = blockIdx.x * blockDim.x + threadIdx.x, count = 1 + id % 40;
  blocks[id] = (int *)malloc(count * sizeof(int));
  for (int i = 0; i < count; i++) blocks[id][i] = id;
}

__global__ void sum_and_free(int **blocks, int *sums) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = 0; i <= id % 40; i++) sums[id] += blocks[id][i];
  free(blocks[id]);
}

void heap() {
  int **blocks = on_device(std::vector<int *>(200)), *sums = on_device(std::vector<int>(200));
  fill_new_blocks<<<2, 100>>>(blocks);
  sum_and_free<<<2, 100>>>(blocks, sums);
  std::vector<int> found = on_host(sums, 200);
  for (int id = 0; id < 200; id++) REQUIRE(found[id] == id * (1 + id % 40));
}

__host__ __device__ __noinline__ unsigned descend(unsigned depth) {
  volatile unsigned frame[16];
  for (unsigned i = 0; i < 16; i++) frame[i] = depth * i;
  unsigned below = depth ? descend(depth - 1) : 1;
  return 31 * below + frame[below % 16];
}

__global__ void recurse(unsigned *results) { results[threadIdx.x] = descend(threadIdx.x); }

void stack() {
  HIP(hipDeviceSetLimit(hipLimitStackSize, 16 << 10));
  unsigned *results = on_device(std::vector<unsigned>(70));
  recurse<<<1, 70>>>(results);
  std::vector<unsigned> found = on_host(results, 70);
  for (unsigned depth = 0; depth < 70; depth++) REQUIRE(found[depth] == descend(depth));
}

std::vector<char> compile(int factor) {
  std::string source = "__device__ int addend = 1;\nextern \"C\" __global__ void scale(int *x) { *x = *x * " +
                       std::to_string(factor) + " + addend; }";
  hiprtcProgram program;
  size_t size;
  REQUIRE(hiprtcCreateProgram(&program, source.c_str(), "scale.hip", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
  REQUIRE(hiprtcCompileProgram(program, 0, nullptr) == HIPRTC_SUCCESS);
  REQUIRE(hiprtcGetCodeSize(program, &size) == HIPRTC_SUCCESS);
  std::vector<char> code(size);
  REQUIRE(hiprtcGetCode(program, code.data()) == HIPRTC_SUCCESS);
  return code;
}

// Two modules take turns, most likely at one address.
void modules() {
  std::vector<char> codes[] = {compile(1001), compile(1002)};
  for (int turn = 0; turn < 6; turn++) {
    hipModule_t module;
    hipFunction_t scale;
    hipDeviceptr_t addend;
    size_t size;
    HIP(hipModuleLoadData(&module, codes[turn % 2].data()));
    HIP(hipModuleGetFunction(&scale, module, "scale"));
    HIP(hipModuleGetGlobal(&addend, &size, module, "addend"));
    if (turn >= 2) HIP(hipMemcpyHtoD(addend, &turn, size));
    int *value = on_device<int>({2});
    void *arguments[] = {&value};
    HIP(hipModuleLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    REQUIRE(on_host(value, 1)[0] == 2 * (1001 + turn % 2) + (turn >= 2 ? turn : 1));
    HIP(hipModuleUnload(module));
  }
}

int main(int argc, char **argv) {
  return run_named(argc, argv,
                   {{"cooperative", cooperative}, {"print", print}, {"failed_assertion", failed_assertion},
                    {"heap", heap}, {"stack", stack}, {"modules", modules}});
}
