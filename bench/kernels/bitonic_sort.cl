#define GROUP 256
#define KEYS (2 * GROUP)

// Each workgroup sorts its own KEYS keys, and at each stage a work-item orders one pair.
kernel void bitonic_sort(global const uint *unsorted, global uint *sorted) {
  local uint keys[KEYS];
  uint t = get_local_id(0), first = get_group_id(0) * KEYS;
  keys[t] = unsorted[first + t];
  keys[t + GROUP] = unsorted[first + t + GROUP];
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint size = 2; size <= KEYS; size *= 2) {
    for (uint stride = size / 2; stride > 0; stride /= 2) {
      uint i = 2 * t - (t & (stride - 1));
      // With a conditional swap, PoCL takes nearly twice as long.
      uint low = min(keys[i], keys[i + stride]), high = max(keys[i], keys[i + stride]);
      bool ascending = (i & size) == 0;
      keys[i] = ascending ? low : high;
      keys[i + stride] = ascending ? high : low;
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  sorted[first + t] = keys[t];
  sorted[first + t + GROUP] = keys[t + GROUP];
}
