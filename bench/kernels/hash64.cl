// A chain of hashes from each key, by the mixing function of SplitMix64.
kernel void hash64(global const ulong *keys, global ulong *hashes, uint rounds) {
  uint i = get_global_id(0);
  ulong h = keys[i];
  for (uint round = 0; round < rounds; round++) {
    h += 0x9e3779b97f4a7c15UL;
    h = (h ^ (h >> 30)) * 0xbf58476d1ce4e5b9UL;
    h = (h ^ (h >> 27)) * 0x94d049bb133111ebUL;
    h ^= h >> 31;
  }
  hashes[i] = h;
}
