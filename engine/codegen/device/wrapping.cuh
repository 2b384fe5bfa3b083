// Signed overflow is undefined in C++, so integer arithmetic wraps by way of unsigned.
template <typename T>
__device__ T wrapping_add(T a, T b) {
  return T((unsigned long long)a + (unsigned long long)b);
}
template <typename T>
__device__ T wrapping_sub(T a, T b) {
  return T((unsigned long long)a - (unsigned long long)b);
}
template <typename T>
__device__ T wrapping_mul(T a, T b) {
  return T((unsigned long long)a * (unsigned long long)b);
}
template <typename T>
__device__ T wrapping_neg(T a) {
  return T(0 - (unsigned long long)a);
}
