// N adjacent elements move in one aligned access. In registers they lie `stride` apart.
// clang-format off
template <int Bytes> struct Word;
template <> struct Word<2> { using type = unsigned short; };
template <> struct Word<4> { using type = unsigned; };
template <> struct Word<8> { using type = uint2; };
template <> struct Word<16> { using type = uint4; };
// clang-format on
template <int N, typename T>
__device__ void load_vector(T* registers, const T* memory, int stride = 1) {
  const auto word = *reinterpret_cast<const typename Word<N * sizeof(T)>::type*>(memory);
  T lanes[N];
  memcpy(lanes, &word, sizeof(word));
#pragma unroll
  for (int lane = 0; lane < N; ++lane) registers[lane * stride] = lanes[lane];
}
template <int N, typename T, typename Register>
__device__ void store_vector(T* memory, const Register* registers, int stride = 1) {
  T lanes[N];
#pragma unroll
  for (int lane = 0; lane < N; ++lane) lanes[lane] = T(registers[lane * stride]);
  typename Word<N * sizeof(T)>::type word;
  memcpy(&word, lanes, sizeof(word));
  *reinterpret_cast<decltype(word)*>(memory) = word;
}
template <int N, typename T>
__device__ void copy_vector(T* to, const T* from) {
  using Bits = typename Word<N * sizeof(T)>::type;
  *reinterpret_cast<Bits*>(to) = *reinterpret_cast<const Bits*>(from);
}
