// A little of everything that a code object can hold: data, relocations, a call, inlined code and LDS.
#define KERNEL extern "C" __attribute__((global))
#define DEVICE __attribute__((device))

struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

DEVICE int table[4] = {11, 22, 33, 44};
DEVICE int *third = table + 2;
extern "C" DEVICE inline float square(float x) { return x * x; }
extern "C" DEVICE __attribute__((noinline)) float pick(float *data, int at) { return square(data[at]) / at; }

KERNEL void scale(float *data, int count) {
  __attribute__((shared)) float tile[64];
  for (int at = __builtin_amdgcn_workitem_id_x(); at < count; at += 64) tile[at % 64] += pick(data, at) * *third;
  __builtin_amdgcn_s_barrier();
  data[0] = square(tile[count]);
}
KERNEL void nothing() {}
