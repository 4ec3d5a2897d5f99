// Measures the device's results against the host's extended precision. `FUNCTIONS` comes from the Rust table.

#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

using Wide = long double;
using u64 = unsigned long long;
#ifdef __x86_64__
using Quad = __float128;
#else
using Quad = long double;
#endif
// Near their zeros, extended precision is not enough for these.
extern "C" Quad j0f128(Quad), j1f128(Quad), y0f128(Quad), y1f128(Quad);

constexpr Wide PI = M_PIl, ROOT_PI = 2 / M_2_SQRTPIl;

namespace exact {
Wide sinpi(Wide a) {
  Wide whole = rintl(a), sine = sinl(PI * (a - whole));
  return a == whole && isfinite(a) ? copysignl(0, a) : fmodl(whole, 2) == 0 ? sine : -sine;
}
Wide cospi(Wide a) { return sinl(PI * (0.5L - fabsl(remainderl(a, 2)))); }

template <class Step> Wide newton(Wide guess, Step step) {
  for (int turn = 0; turn < 10; turn++) guess += step(guess);
  return guess;
}
Wide erfcx(Wide a) {
  if (a < -100) return INFINITY;
  if (!(a > 50)) return expl(a * a) * (1 + fmal(a, a, -(a * a))) * erfcl(a);
  Wide sum = 1;
  for (int k = 21; k > 0; k -= 2) sum = 1 - sum * k / (2 * a * a);
  return sum / (a * ROOT_PI);
}
Wide erfinv_near_zero(Wide a) {
  return copysignl(newton(a, [=](Wide t) { return (a - erfl(t)) * expl(t * t) * ROOT_PI / 2; }), a);
}
Wide erfcinv(Wide a) {
  if (!(a > 0)) return a == 0 ? INFINITY : NAN;
  if (a > 1.5L) return -erfcinv(2 - a);
  if (a >= 0.5L) return erfinv_near_zero(1 - a);
  return newton(sqrtl(-logl(a)), [=](Wide t) { return logl(erfcl(t) / a) * erfcx(t) * ROOT_PI / 2; });
}
Wide erfinv(Wide a) { return fabsl(a) <= 0.5L ? erfinv_near_zero(a) : copysignl(erfcinv(1 - fabsl(a)), a); }

// The modified Bessel function of the first kind.
Wide bessel_i(int order, Wide a) {
  Wide term = order ? a / 2 : 1, sum = term;
  if (!(fabsl(a) < 800)) return isnan(a) ? a : term * INFINITY;
  for (int k = 1; fabsl(term) > fabsl(sum) * 0x1p-70L; k++) sum += term = term * a * a / (4 * k * (k + order));
  return sum;
}
Wide rootn(Wide a, int n) {
  if (n == 0 || (a < 0 && n % 2 == 0)) return NAN;
  return copysignl(powl(fabsl(a), 1.0L / n), n % 2 ? a : 1);
}
Wide powr(Wide a, Wide b) { return a < 0 || isnan(b * logl(a)) ? NAN : powl(fabsl(a), b); }
Wide length(Wide a, Wide b, Wide c, Wide d) { return hypotl(hypotl(a, b), hypotl(c, d)); }
// The sign and low three bits of the quotient, which are all that C promises.
int quotient_bits(Wide a, Wide b) {
  int quotient = 0;
  remquol(a, b, &quotient);
  return quotient % 8;
}

float fused(float x, float y, float z) { return fmaf(x, y, z); }
double fused(double x, double y, double z) { return fma(x, y, z); }
_Float16 fused(_Float16 x, _Float16 y, _Float16 z) { return _Float16(Wide(x) * Wide(y) + Wide(z)); }

template <class T> T next(T from, Wide towards) {
  if (isnan(Wide(from)) || isnan(towards) || from == towards) return T(isnan(Wide(from)) ? from : towards);
  if (from == 0) from = T(copysignl(0, towards));
  u64 bits = 0;
  memcpy(&bits, &from, sizeof from);
  bits += (from < towards) != signbit(Wide(from)) ? 1 : -1;
  memcpy(&from, &bits, sizeof from);
  return from;
}
} // namespace exact

template <class T> T from_bits(u64 bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

#define ROUNDED(mode, value) ({ fesetround(mode); T rounded = value; fesetround(FE_TONEAREST); rounded; })

template <class T> struct Format {
  static constexpr int precision = sizeof(T) == 2 ? 11 : sizeof(T) == 4 ? 24 : 53;
  static constexpr int bias = sizeof(T) == 2 ? 15 : sizeof(T) == 4 ? 127 : 1023;

  // In units of the last place at `expected`. A NaN, a pole and the sign of a zero must be just so.
  static Wide error(Wide found, Wide expected) {
    if (isnan(found) || isnan(expected)) return isnan(found) && isnan(expected) ? 0 : INFINITY;
    if (found == 0 && expected == 0 && signbit(found) != signbit(expected)) return INFINITY;
    if (isinf(expected)) return found == expected ? 0 : INFINITY;
    Wide top = ldexpl(1, bias + 1);
    found = fminl(fmaxl(found, -top), top), expected = fminl(fmaxl(expected, -top), top);
    int power = fminl(fmaxl(logbl(expected), 1 - bias), bias);
    return ldexpl(fabsl(found - expected), precision - 1 - power);
  }

  struct Verdict {
    Wide ulps = -1, expected = 0;
    bool excused = false;
  };

  // The error stays negative where no bound is documented.
  static Verdict verdict(u64 function, const u64 *arguments, Wide found) {
    T x = from_bits<T>(arguments[0]), y = from_bits<T>(arguments[1]), z = from_bits<T>(arguments[2]);
    Wide a = x, b = y, c = z, d = from_bits<T>(arguments[3]), part, expected, ulps;
    int n = arguments[1], integer;
    switch (function) {
#define FUNCTION(index, domain, reference, excuse)                                                                     \
  case index:                                                                                                          \
    if (!domain) return {};                                                                                            \
    expected = reference, ulps = error(found, expected);                                                               \
    return {ulps, expected, excuse};
      FUNCTIONS
    }
    __builtin_trap();
  }

  // Reads four arguments for each case, then the results. Prints a line for the cases that count, and one for those
  // excused: the largest error, the number of cases, and the worst.
  static void judge(u64 function, u64 count) {
    u64 *words = new u64[5 * count], *results = words + 4 * count;
    if (fread(words, 8, 5 * count, stdin) != 5 * count) __builtin_trap();
    struct { Verdict worst; u64 index = 0, cases = 0; } tallies[2];
    for (u64 index = 0; index < count; index++) {
      Verdict next = verdict(function, words + 4 * index, from_bits<T>(results[index]));
      auto &tally = tallies[next.excused && next.ulps > 0];
      tally.cases += next.ulps >= 0;
      if (next.ulps > tally.worst.ulps) tally.worst = next, tally.index = index;
    }
    for (auto [worst, index, cases] : tallies) {
      printf("%.3Lf %llu at", ceill(worst.ulps * 1000) / 1000, cases);
      for (int slot = 0; slot < 4; slot++) printf(" %.17Lg", Wide(from_bits<T>(words[4 * index + slot])));
      Wide found = from_bits<T>(results[index]);
      printf(" (n = %d): %.17Lg for %.20Lg\n", int(words[4 * index + 1]), found, worst.expected);
    }
    delete[] words;
  }
};

int main() {
  for (u64 head[3]; fread(head, 8, 3, stdin) == 3;) {
    auto [function, bits, count] = head;
    (bits == 16 ? Format<_Float16>::judge : bits == 32 ? Format<float>::judge : Format<double>::judge)(function, count);
  }
}
