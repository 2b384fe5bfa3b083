// Integer division by zero gives 0, and the lowest integer over -1 wraps.
template <typename T>
__device__ T truncating_div(T a, T b) {
  return b == 0 ? 0 : b == -1 ? T(0 - (unsigned long long)a) : a / b;
}
template <typename T>
__device__ T truncating_mod(T a, T b) {
  return b == 0 || b == -1 ? 0 : a % b;
}
template <typename T>
__device__ T ceiling_div(T a, T b) {
  const T rest = truncating_mod(a, b);
  return truncating_div(a, b) + (rest != 0 && (rest < 0) == (b < 0));
}
template <typename T>
__device__ T with_sign_of_divisor(T rest, T b) {
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
