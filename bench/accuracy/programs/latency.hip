// One thread follows a chain of pointers. Each launch goes on from where the last one stopped.
#include <algorithm>

#include "common.h"

constexpr size_t SLOTS = 128 / sizeof(void *);

__global__ void chase(void **cursor, size_t loads) {
  void *place = *cursor;
#pragma unroll 32
  for (size_t load = 0; load < loads; load++) place = *static_cast<void **>(place);
  *cursor = place;
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: latency LINES WARM_UP_LOADS SHORTER LONGER; prints nanoseconds a load");
  size_t lines = arguments.number(), warm_up = arguments.number();
  size_t shorter = arguments.number(), longer = arguments.number(), loads = warm_up + shorter + longer;

  auto order = tabulate<unsigned>(lines, [](size_t i) { return i; });
  std::shuffle(order.begin(), order.end(), generator());
  auto slot_of = [&](size_t load) { return order[load % lines] * SLOTS + load / lines % SLOTS; };
  void **buffer = allocate<void *>(lines * SLOTS);
  // Unlike a vector, this touches only the pages that the chain visits.
  auto chain = static_cast<void **>(calloc(lines * SLOTS, sizeof(void *)));
  require(chain, "out of memory");
  for (size_t load = 0; load < loads; load++) chain[slot_of(load)] = buffer + slot_of(load + 1);
  check(hipMemcpy(buffer, chain, lines * SLOTS * sizeof(void *), hipMemcpyHostToDevice));
  free(chain);

  void **cursor = on_device(std::vector<void *>{buffer + slot_of(0)});
  auto follow = [&](size_t count) { chase<<<1, 1>>>(cursor, count); };
  follow(warm_up);
  double rate = steady_rate(shorter, longer, follow);
  require(download(cursor, 1)[0] == buffer + slot_of(loads), "the chain ended in the wrong place");
  report(1 / rate);
}
