// NaN wins from either side, whereas fmaxf and fminf would drop it.
template <typename T>
__device__ T maximum(T a, T b) {
  return a != a || a > b ? a : b;
}
template <typename T>
__device__ T minimum(T a, T b) {
  return a != a || a < b ? a : b;
}
