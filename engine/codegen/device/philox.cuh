// Word `index` of the sequence that Philox 4x32-10 gives for this seed and offset. Each counter gives four.
__device__ long long philox(long long seed, long long offset, long long index) {
  unsigned key0 = (unsigned)seed, key1 = (unsigned)(seed >> 32);
  unsigned c0 = (unsigned)offset, c1 = (unsigned)(offset >> 32);
  unsigned c2 = (unsigned)(index >> 2), c3 = (unsigned)(index >> 34);
#pragma unroll
  for (int round = 0; round < 10; ++round) {
    const unsigned long long first = 0xD2511F53ULL * c0, second = 0xCD9E8D57ULL * c2;
    c0 = (unsigned)(second >> 32) ^ c1 ^ key0;
    c1 = (unsigned)second;
    c2 = (unsigned)(first >> 32) ^ c3 ^ key1;
    c3 = (unsigned)first;
    key0 += 0x9E3779B9u;
    key1 += 0xBB67AE85u;
  }
  return index & 2 ? (index & 1 ? c3 : c2) : (index & 1 ? c1 : c0);
}
