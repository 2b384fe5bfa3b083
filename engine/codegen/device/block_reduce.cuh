// All of the block's threads fold `Rows` rows of shared memory into the first.
template <int Rows, int Width, int Threads, typename T, typename Fold>
__device__ void fold_rows(T* rows, Fold fold) {
  constexpr int kLeft = (Rows + 31) / 32 * Width;
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  for (int cell = thread; cell < kLeft; cell += Threads) {
    T value = rows[cell];
#pragma unroll
    for (int step = kLeft; step < Rows * Width; step += kLeft) {
      if (Rows <= 32 || cell + step < Rows * Width) value = fold(value, rows[cell + step]);
    }
    rows[cell] = value;
  }
  __syncthreads();
  if constexpr (Rows > 32) fold_rows<kLeft / Width, Width, Threads>(rows, fold);
}

// Folds each of N values over the team, and gives the results to all of its threads: by shuffles within each
// part, and then through shared memory, `Chunk` values at a time.
template <int N, int Chunk, typename T, typename Fold, typename Members>
__device__ void block_reduce(T* values, Fold fold, Members team, void* scratch = nullptr) {
  constexpr int kLanes = Members::kLanes, kParts = Members::kParts, kTeams = Members::kTeams;
#pragma unroll(N <= 128 ? N : 1)
  for (int each = 0; each < N; ++each) {
#pragma unroll
    for (int step = kLanes / 2; step > 0; step /= 2) {
      const auto across = [&](unsigned word) {
        return __shfl_xor_sync(~0u, word, step * Members::kDistance);
      };
      values[each] = fold(values[each], shuffled(values[each], across));
    }
  }
  if constexpr (kParts > 1) {
    constexpr int kWidth = Chunk * kTeams;
    constexpr bool kFew = kParts * Chunk <= 32;  // Reading them all is then cheaper than another barrier.
    T* cells = static_cast<T*>(scratch) + team.number;
#pragma unroll(N <= 128 ? N / Chunk : 1)
    for (int first = 0; first < N; first += Chunk) {
      if (team.rank % kLanes == 0) {
#pragma unroll
        for (int each = 0; each < Chunk; ++each)
          cells[team.rank / kLanes * kWidth + each * kTeams] = values[first + each];
      }
      __syncthreads();
      if constexpr (!kFew)
        fold_rows<kParts, kWidth, Members::kThreads * kTeams>(static_cast<T*>(scratch), fold);
#pragma unroll
      for (int each = 0; each < Chunk; ++each) {
        T value = cells[each * kTeams];
#pragma unroll
        for (int part = 1; part < (kFew ? kParts : 1); ++part)
          value = fold(value, cells[part * kWidth + each * kTeams]);
        values[first + each] = value;
      }
      __syncthreads();  // The scratch space is used again.
    }
  }
}
