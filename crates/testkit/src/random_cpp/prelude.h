// What random functions are made of. Each operation is defined for all operands, and hides a NaN's sign and payload.

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using i128 = __int128;
using u128 = unsigned __int128;
using f16 = _Float16;
using f32 = float;
using f64 = double;
template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));

#ifdef __HIP__
#define DEVICE __attribute__((device))
#define FUNCTION(name) extern "C" __attribute__((global)) void name(const u64 *__restrict in, u64 *__restrict out)
#define SHARED __attribute__((shared))
#define group __builtin_amdgcn_workgroup_id_x()
#define item __builtin_amdgcn_workitem_id_x()
#else
#define DEVICE
#define FUNCTION(name) void name(const u64 *in, u64 *out)
#define SHARED static
static u32 group, item;
#endif
#define CALLED DEVICE static __attribute__((noinline))
#define ID (group * ITEMS + item)
#define ROLLED _Pragma("nounroll")
#define OP template <class T> DEVICE static inline

OP constexpr bool is_float = __is_floating_point(T);
OP constexpr u32 width = 8 * sizeof(T);
OP constexpr T lowest = __is_signed(T) ? T(u128(1) << (width<T> - 1)) : T(0);
template <class T> using Unsigned = __make_unsigned(T);
// Narrower types would be promoted to int, which may overflow.
template <class T> using Wrapping = decltype(Unsigned<T>() + 0u);
template <class T> struct Bits;
template <> struct Bits<f16> { using Type = u16; };
template <> struct Bits<f32> { using Type = u32; };
template <> struct Bits<f64> { using Type = u64; };

OP T quiet(T a) { return a != a ? T(__builtin_nanf("")) : a; }
OP T from_bits(u64 a) {
  if constexpr (is_float<T>) return quiet(__builtin_bit_cast(T, typename Bits<T>::Type(a)));
  else if constexpr (width<T> == 128) return T(u128(i64(a)) << (a % 2 * 61));
  else return T(a);
}
// A NaN becomes a number, since compilers may change the sign even of a constant NaN.
OP u64 bits(T a) {
  if constexpr (is_float<T>) return a != a ? 0xbad0bad0bad : __builtin_bit_cast(typename Bits<T>::Type, a);
  else if constexpr (width<T> == 128) return u64(a) + 3 * u64(a >> 64);
  else return u64(a);
}
template <class T, class From> DEVICE static inline T to(From a) {
  if constexpr (is_float<From> && !is_float<T>) {
    constexpr f64 top = f64(u128(1) << (width<T> - __is_signed(T))), bottom = __is_signed(T) ? -top : -1;
    return a > From(bottom) && a < From(top) ? T(a) : T(0);
  } else return T(a);
}

OP T add(T a, T b) { return T(Wrapping<T>(a) + Wrapping<T>(b)); }
OP T sub(T a, T b) { return T(Wrapping<T>(a) - Wrapping<T>(b)); }
OP T mul(T a, T b) { return T(Wrapping<T>(a) * Wrapping<T>(b)); }
OP T mul_high(T a, T b) {
  if constexpr (width<T> <= 32) return T(u64(a) * u64(b) >> width<T>);
  else return T(u128(a) * u128(b) >> 64);
}
OP bool divides(T a, T b) { return b != 0 && !(__is_signed(T) && a == lowest<T> && b == T(-1)); }
OP T quotient(T a, T b) { return divides(a, b) ? T(a / b) : a; }
OP T modulo(T a, T b) { return divides(a, b) ? T(a % b) : a; }
OP T shl(T a, u32 n) { return T(Wrapping<T>(a) << n % width<T>); }
OP T shr(T a, u32 n) { return T(a >> n % width<T>); }
OP T funnel(T a, T b, u32 n) { return n % width<T> ? T(shl(a, n) | shr(Unsigned<T>(b), -n)) : a; }
OP T rotate(T a, u32 n) { return funnel(a, a, n); }
OP T field(T a, u32 left, u32 right) { return shr(shl(a, left), right); }
OP T blend(T a, T b, T c) { return T((a & b) | (~a & c)); }
OP T least(T a, T b) { return a < b ? a : b; }
OP T most(T a, T b) { return a > b ? a : b; }
OP T distance(T a, T b) { return sub(most(a, b), least(a, b)); }
OP T magnitude(T a) { return a < 0 ? sub(T(0), a) : a; }
OP T add_sat(T a, T b) { return T(__builtin_elementwise_add_sat(vec<T, 1>(a), vec<T, 1>(b))[0]); }
OP T sub_sat(T a, T b) { return T(__builtin_elementwise_sub_sat(vec<T, 1>(a), vec<T, 1>(b))[0]); }
OP T add_carry(T a, T b) { T sum; bool carry = __builtin_add_overflow(a, b, &sum); return add(sum, T(carry)); }
OP T sub_borrow(T a, T b) { T rest; bool borrow = __builtin_sub_overflow(a, b, &rest); return sub(rest, T(borrow)); }
OP T mul_or_first(T a, T b) { T product; return __builtin_mul_overflow(a, b, &product) ? a : product; }
OP T ones(T a) { return T(__builtin_popcountg(Unsigned<T>(a))); }
OP T leading(T a) { return T(__builtin_clzg(Unsigned<T>(a), i32(width<T>))); }
OP T trailing(T a) { return T(__builtin_ctzg(Unsigned<T>(a), -1)); }
OP T reverse(T a) { return T(__builtin_elementwise_bitreverse(vec<T, 1>(a))[0]); }
OP T swap_bytes(T a) { return T(width<T> <= 32 ? __builtin_bswap32(u32(a)) >> (32 - width<T>) % 32 : __builtin_bswap64(u64(a))); }

// Adding zero hides which of two zeros was chosen.
OP T minimum(T a, T b) { return __builtin_elementwise_min(a, b) + T(0); }
OP T maximum(T a, T b) { return __builtin_elementwise_max(a, b) + T(0); }
OP T saturate(T a) { return minimum(maximum(a, T(0)), T(1)); }
OP T with_sign(T a, T b) { return __builtin_elementwise_copysign(a, b != b ? T(1) : b); }
OP T scale(T a, i8 n) {
  if constexpr (width<T> == 64) return __builtin_ldexp(a, n * 9);
  else return T(__builtin_ldexpf(a, width<T> == 16 ? n / 4 : n));
}
OP T fused(T a, T b, T c) {
#ifndef __HIP__
  // Hosts may go through f32, which rounds twice.
  if constexpr (width<T> == 16) return T(f64(a) * f64(b) + f64(c));
#endif
  return __builtin_elementwise_fma(a, b, c);
}
#define EACH(operation) __builtin_elementwise_##operation
