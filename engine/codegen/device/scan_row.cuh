// The running fold of a row, a chunk at a time. Each part of the team scans a stretch of the chunk by
// shuffles, and then adds what came before it: the earlier chunks, and the totals of the earlier parts.
template <int Items, typename T, typename Fold, typename Members, typename Load, typename Store>
__device__ void scan_row(index_t length, bool exists, Members team, void* scratch, T identity, Fold fold,
                         Load load, Store store) {
  constexpr int kLanes = Members::kLanes, kParts = Members::kParts;
  const int lane = team.rank % kLanes;
  const int part = team.rank / kLanes;
  T carry = identity;
  for (index_t left = length; left > 0; left -= Members::kThreads * Items) {
    const int first = part * kLanes * Items + lane;
    T items[Items];
#pragma unroll
    for (int item = 0; item < Items; ++item) {
      const int at = first + item * kLanes;
      items[item] = exists && at < left ? load(length - left + at) : identity;
    }
    T total = identity;
#pragma unroll
    for (T& item : items) {
#pragma unroll
      for (int step = 1; step < kLanes; step *= 2) {
        const T lower =
            shuffled(item, [&](unsigned word) { return __shfl_up_sync(~0u, word, step, kLanes); });
        if (lane >= step) item = fold(lower, item);
      }
      total = item = fold(total, item);
      if constexpr (kLanes > 1)
        total = shuffled(item, [](unsigned word) { return __shfl_sync(~0u, word, kLanes - 1, kLanes); });
    }
    T before = carry;
    if constexpr (kParts > 1) {
      T* totals = static_cast<T*>(scratch) + team.number;
      if (lane == 0) totals[part * Members::kTeams] = total;
      __syncthreads();
      total = identity;
      for (int other = 0; other < kParts; ++other) {
        if (other == part) before = fold(carry, total);
        total = fold(total, totals[other * Members::kTeams]);
      }
      __syncthreads();  // The scratch space is used again.
    }
    carry = fold(carry, total);
#pragma unroll
    for (int item = 0; item < Items; ++item) {
      const int at = first + item * kLanes;
      if (exists && at < left) store(length - left + at, fold(before, items[item]));
    }
  }
}
