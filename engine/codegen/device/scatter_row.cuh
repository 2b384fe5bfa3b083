// A row of `length` elements, of which `writes` are replaced. Where indices repeat, the last one wins. An
// index that is out of range writes nothing. Each element belongs to one thread, so there is no race.
//
// With no `Window`, each thread copies its elements and then looks through all the indices for them.
// Otherwise the threads share out the indices, and elect each element's last writer in shared memory, for
// `Window` elements at a time.
template <int Window, typename Members, typename Old, typename Where, typename New, typename Store>
__device__ void scatter_row(index_t length, bool exists, Members team, void* scratch, index_t writes,
                            Old old_value, Where where, New new_value, Store store) {
  constexpr int kThreads = Members::kThreads;
  if constexpr (Window == 0) {
    if (!exists) return;
#pragma unroll 8
    for (index_t at = team.rank; at < length; at += kThreads) store(at, old_value(at));
#pragma unroll 4
    for (index_t write = 0; write < writes; ++write) {
      const unsigned long long at = where(write);
      if (at < length && at % kThreads == team.rank) store(at, new_value(write));
    }
  } else {
    index_t* writers = static_cast<index_t*>(scratch) + team.number * Window;
    for (index_t left = length; left > 0; left -= Window) {
      const index_t first = length - left;
      const int count = !exists ? 0 : left < Window ? left : Window;
      for (int at = team.rank; at < count; at += kThreads) writers[at] = -1;
      __syncthreads();
#pragma unroll 4
      for (index_t write = team.rank; exists && write < writes; write += kThreads) {
        const unsigned long long at = (unsigned long long)where(write) - first;
        if (at < count) atomicMax(writers + at, write);
      }
      __syncthreads();
#pragma unroll 4
      for (int at = team.rank; at < count; at += kThreads)
        store(first + at, writers[at] < 0 ? old_value(first + at) : new_value(writers[at]));
    }
    __syncthreads();  // The scratch space is used again.
  }
}
