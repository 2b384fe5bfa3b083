// A shift by the width or more, or by a negative count, moves every bit out.
template <typename T>
__device__ T shift_left(T bits, T count) {
  return (unsigned long long)count < 8 * sizeof(T) ? T((unsigned long long)bits << count) : 0;
}
template <typename T>
__device__ T shift_right(T bits, T count) {
  return bits >> ((unsigned long long)count < 8 * sizeof(T) ? count : 8 * sizeof(T) - 1);
}
template <typename T>
__device__ T shift_right_logical(T bits, T count) {
  const unsigned long long plain = sizeof(T) == 4 ? (unsigned)bits : (unsigned long long)bits;
  return (unsigned long long)count < 8 * sizeof(T) ? T(plain >> count) : 0;
}
// A negative exponent gives 0 unless the base is 1 or -1.
template <typename T>
__device__ T integer_pow(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  if (exponent < 0) exponent &= 1;
  unsigned long long power = 1;
  for (unsigned long long square = base; exponent > 0; exponent /= 2, square *= square) {
    if (exponent & 1) power *= square;
  }
  return T(power);
}
template <typename T>
__device__ T integer_gcd(T a, T b) {
  unsigned long long x = a < 0 ? 0 - (unsigned long long)a : a;
  unsigned long long y = b < 0 ? 0 - (unsigned long long)b : b;
  while (y != 0) {
    const unsigned long long rest = x % y;
    x = y;
    y = rest;
  }
  return T(x);
}
