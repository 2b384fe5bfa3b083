// The 8-bit floats are only stored: arithmetic on them is done in float. Neither conversion saturates.
// A NaN gets no sign, since 0xff marks memory that nothing has written.
struct float8_e4m3fn {
  unsigned char bits;
};
struct float8_e5m2 {
  unsigned char bits;
};
// The seven low bits of the nearest value, ties to even; more if that is out of range.
template <int Mantissa, int Bias>
__device__ unsigned float8_magnitude(float x) {
  constexpr int kDropped = 23 - Mantissa;
  const unsigned bits = __float_as_uint(x) & 0x7fffffff;
  if (bits < (128 - Bias) << 23) return __float2uint_rn(fabsf(x) * (1 << (Bias - 1 + Mantissa)));
  const unsigned rounded = (bits + (1 << (kDropped - 1)) - 1 + (bits >> kDropped & 1)) >> kDropped;
  return rounded - ((127 - Bias) << Mantissa);
}
template <int Mantissa, int Bias>
__device__ float float8_value(unsigned bits, unsigned infinite) {
  const unsigned low = bits & 0x7f;
  unsigned wide = (low + ((127 - Bias) << Mantissa)) << (23 - Mantissa);
  if (low < 1 << Mantissa) wide = __float_as_uint(low * (1.0f / (1 << (Bias - 1 + Mantissa))));
  if (low == infinite) wide = 0x7f800000;
  if (low > infinite || low == 0x7f) wide = 0x7fc00000;
  return __uint_as_float(wide | bits >> 7 << 31);
}
__device__ float to_float(float8_e4m3fn x) { return float8_value<3, 7>(x.bits, 0xff); }
__device__ float to_float(float8_e5m2 x) { return float8_value<2, 15>(x.bits, 0x7c); }
// It has no infinity, so what is too large becomes NaN.
__device__ float8_e4m3fn to_float8_e4m3fn(float x) {
  const unsigned low = float8_magnitude<3, 7>(x);
  return {(unsigned char)(low < 0x7f ? __float_as_uint(x) >> 31 << 7 | low : 0x7f)};
}
__device__ float8_e5m2 to_float8_e5m2(float x) {
  const unsigned low = float8_magnitude<2, 15>(x);
  return {(unsigned char)(x != x ? 0x7f : __float_as_uint(x) >> 31 << 7 | (low < 0x7c ? low : 0x7c))};
}
