// What is known of some numbers: how many, their mean, and the sum of their squared deviations from it.
template <typename T>
struct Welford {
  T count, mean, m2;
  __device__ explicit operator T() const { return m2; }
};
// The quick division is within two units in the last place of a step that is itself small.
template <typename T>
__device__ T welford_ratio(T x, T count) {
  return sizeof(T) == 4 ? __fdividef(x, count) : x / count;
}
template <typename T>
__device__ Welford<T> welford_add(Welford<T> a, T x) {
  const T count = a.count + 1;
  const T delta = x - a.mean;
  const T mean = a.mean + welford_ratio(delta, count);
  return {count, mean, a.m2 + delta * (x - mean)};
}
template <typename T>
__device__ Welford<T> welford_merge(Welford<T> a, Welford<T> b) {
  const T count = a.count + b.count;
  const T share = a.count == 0 ? 1 : welford_ratio(b.count, count);
  const T delta = b.mean - a.mean;
  return {count, a.mean + delta * share, a.m2 + b.m2 + delta * (a.count * share) * delta};
}
