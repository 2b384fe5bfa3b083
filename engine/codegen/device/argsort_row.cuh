// Both members have one size, so that an entry moves in one access and has no unwritten bytes.
template <typename Key, typename Place>
struct alignas(2 * sizeof(Key)) SortEntry {
  Key key;
  Place place;
};

// NaN is the largest key. Equal keys keep their order, so no two entries tie and any sort is stable.
template <bool Descending, typename Entry>
__device__ bool sorts_before(Entry a, Entry b) {
  const bool a_is_less = a.key < b.key || (a.key == a.key && b.key != b.key);
  const bool b_is_less = b.key < a.key || (b.key == b.key && a.key != a.key);
  return a_is_less == b_is_less ? a.place < b.place : a_is_less != Descending;
}

// A bitonic sort in which every comparison points the same way: each merge first compares a run with the
// mirror image of the next. Entries past the end would never move, so any length works without padding.
// `space` is shared or global memory with room for each team's row, after `skipped` other rows.
template <bool Descending, typename Entry, typename Members, typename Load, typename Store>
__device__ void argsort_row(index_t length, bool exists, Members team, void* space, long long skipped,
                            Load load, Store store) {
  Entry* entries = static_cast<Entry*>(space) + (skipped + team.number) * length;
  const index_t count = exists ? length : 0;
  for (index_t at = team.rank; at < count; at += Members::kThreads) entries[at] = {load(at), at};
  __syncthreads();
  for (long long run = 1; run < length; run *= 2) {
    for (index_t gap = run; gap > 0; gap /= 2) {
      for (index_t pair = team.rank;; pair += Members::kThreads) {
        const index_t low = pair + (pair & -gap);
        if (low >= count) break;
        const index_t high = low ^ (gap == run ? gap + (gap - 1) : gap);
        if (high >= count) continue;
        const Entry first = entries[low], second = entries[high];
        if (sorts_before<Descending>(second, first)) entries[low] = second, entries[high] = first;
      }
      __syncthreads();
    }
  }
  for (index_t at = team.rank; at < count; at += Members::kThreads) store(at, entries[at].place);
  __syncthreads();  // The space is used again.
}
