// Folds over each row of `Threads` threads along x, and gives the result to all of them.
template <int Threads, typename T, typename Fold>
__device__ T shuffle_reduce(T value, Fold fold, T* scratch = nullptr, int row = 0) {
#pragma unroll
  for (int distance = (Threads < 32 ? Threads : 32) / 2; distance > 0; distance /= 2) {
    value = fold(value, T(__shfl_xor_sync(0xffffffff, value, distance)));
  }
  if constexpr (Threads > 32) {
    constexpr int kWarps = Threads / 32;
    T* of_warps = scratch + row * kWarps;
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warps[0];
#pragma unroll
    for (int warp = 1; warp < kWarps; ++warp) value = fold(value, of_warps[warp]);
    __syncthreads();  // The next reduction uses the same scratch space.
  }
  return value;
}
