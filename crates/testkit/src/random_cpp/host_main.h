// Reads the inputs, runs each of `functions` for every work-item, and writes their results.

extern "C" long read(int, void *, unsigned long), write(int, const void *, unsigned long);

int main() {
  static u64 in[INPUTS], out[RESULTS * GROUPS * ITEMS];
  if (read(0, in, sizeof in) != sizeof in) return 1;
  for (auto function : functions) {
    __builtin_memset(out, 0, sizeof out);
    for (group = 0; group < GROUPS; group++)
      for (item = 0; item < ITEMS; item++) function(in, out);
    if (write(1, out, sizeof out) != sizeof out) return 1;
  }
}
