// Commits the fault that its argument names.
#include <string>

#include "check.h"

__global__ void store(int *place) {
  *place = 1;  // The test looks for this line.
}

__global__ void illegal() { asm volatile(".long 0xffffffff"); }

__global__ void trap() { __builtin_trap(); }

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  std::string fault = argv[1];
  int on_stack = 0;
  if (fault == "wild") store<<<1, 1>>>(reinterpret_cast<int *>(0x1234000));
  if (fault == "host") store<<<1, 1>>>(&on_stack);
  if (fault == "freed") {
    int *buffer;
    HIP(hipMalloc(&buffer, 64 << 20));
    HIP(hipMemset(buffer, 0, 4));
    HIP(hipFree(buffer));
    store<<<1, 1>>>(buffer + (8 << 20));
  }
  if (fault == "illegal") illegal<<<1, 1>>>();
  if (fault == "trap") trap<<<1, 1>>>();
  HIP(hipDeviceSynchronize());
  std::puts("survived");
}
