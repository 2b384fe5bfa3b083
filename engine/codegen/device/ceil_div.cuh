__device__ index_t ceil_div(index_t size, index_t step) { return size == 0 ? 0 : (size - 1) / step + 1; }
