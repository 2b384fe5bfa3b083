// Folds over each team of `Threads` threads, whatever its layout, and gives the result to all of them.
template <int Threads, int Teams, typename T, typename Fold>
__device__ T tree_reduce(T value, Fold fold, T* scratch, int rank, int team) {
  T* own = scratch + rank * Teams + team;
  *own = value;
  __syncthreads();
  for (int left = Threads; left > 1; left = (left + 1) / 2) {
    if (rank < left / 2) *own = fold(*own, own[(left + 1) / 2 * Teams]);
    __syncthreads();
  }
  value = scratch[team];
  __syncthreads();  // The next reduction uses the same scratch space.
  return value;
}
