// Each block publishes its value and leaves. Only the last block waits for the others, and then each of its
// threads folds a share of their values, in a fixed order, so that results repeat.
template <typename T, typename Fold>
__device__ T grid_reduce(T value, T identity, Fold fold, volatile T* partials, int* arrivals, index_t block,
                         index_t blocks, int rank, int threads) {
  const bool is_last = block == blocks - 1;
  if (rank == 0) partials[block] = value;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) {
    atomicAdd(arrivals, 1);
    while (is_last && *static_cast<volatile int*>(arrivals) < blocks) {
    }
    __threadfence();
  }
  __syncthreads();
  T share = identity;
  for (index_t other = rank; is_last && other < blocks; other += threads)
    share = fold(share, T(partials[other]));
  return share;
}
