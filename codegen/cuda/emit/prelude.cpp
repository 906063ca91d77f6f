#include "codegen/cuda/emit/prelude.hpp"

#include <array>
#include <ranges>

namespace ixjit::cuda {
namespace {

struct Definition {
  std::string_view mention;  ///< text that shows that it is used
  std::string_view text;
};

// Each may use those above it. Run and Fault are laid out as in launch.hpp.
constexpr std::array definitions = std::to_array<Definition>({
    {"", R"(typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;
typedef u16 f16; typedef u16 bf16;
struct Fault { u32 claimed, seal; u64 plan; i64 position; u64 value; };
struct Run { Fault* fault; u64 plan; u64* halt; u64 first_mark, checks_before; };
)"},
    {"u128", "typedef unsigned __int128 u128;\n"},
    {"Complex", "template <class T> struct Complex { T re, im; };\n"},
    {"c64", "typedef Complex<f32> c64;\n"},
    {"c128", "typedef Complex<f64> c128;\n"},
    {"Pack<", "template <class T, int N> struct Pack { T at[N]; };\n"},
    {"global<", R"(
template <class T> __device__ __forceinline__ T* global(char* p) {
  __builtin_assume(__isGlobal(p));
  return (T*)p;
}
)"},
    {"bit_cast<", R"(
template <class To, class From> __device__ __forceinline__ To bit_cast(From from) {
  union { From from; To to; } both = {from};
  return both.to;
}
)"},
    {"Words<", R"(
struct alignas(16) u32x4 { u32 x, y, z, w; };
template <int Bytes> struct Word { typedef u32x4 Type; };
template <> struct Word<1> { typedef u8 Type; };
template <> struct Word<2> { typedef u16 Type; };
template <> struct Word<4> { typedef u32 Type; };
template <> struct Word<8> { typedef u64 Type; };
template <class T, int Bytes> union Words { T value; typename Word<Bytes>::Type at[sizeof(T) / Bytes]; };
)"},
    {"load<", R"(
template <class T, int Alignment> __device__ __forceinline__ T load(char* p) {
  Words<T, Alignment> words;
  for (u32 k = 0; k < sizeof(T) / Alignment; ++k) words.at[k] = global<typename Word<Alignment>::Type>(p)[k];
  return words.value;
}
)"},
    {"store<", R"(
template <class T, int Alignment> __device__ __forceinline__ void store(char* p, T value) {
  const Words<T, Alignment> words = {value};
  for (u32 k = 0; k < sizeof(T) / Alignment; ++k) global<typename Word<Alignment>::Type>(p)[k] = words.at[k];
}
)"},
    {"by_reciprocal(", R"(
__device__ __forceinline__ u32 by_reciprocal(u32 n, u64 reciprocal) {
  return (__umulhi(n, u32(reciprocal)) + n) >> u32(reciprocal >> 32);
}
)"},
    {"clamp<", R"(
template <class T> __device__ __forceinline__ i64 clamp(T i, i64 n) {
  return i <= 0 ? 0 : u64(i) < u64(n) ? i64(i) : n - 1;
}
)"},
    {"Checker", R"(
// Reports a bad index only as the thread ends, so that no branch comes between its loads.
struct Checker {
  const Run& run;
  i64 bad_position = -1;
  u64 bad_value = 0;

  template <class T> __device__ __forceinline__ i64 check(T i, i64 n, i64 position) {
    const u64 at = u64(i) + (T(-1) < T(1) && i64(i) < 0 ? n : 0);
    if (at < u64(n)) return i64(at);
    bad_position = position;
    bad_value = u64(i);
    return 0;
  }

  __device__ __forceinline__ ~Checker() {
    if (bad_position < 0) return;
    if (run.halt) *run.halt = run.first_mark + run.checks_before;
    volatile Fault* const fault = run.fault;
    if (fault->claimed || atomicCAS(&run.fault->claimed, 0u, 1u)) return;
    fault->plan = run.plan;
    fault->position = bad_position;
    fault->value = bad_value;
    fault->seal = u32(((run.plan * 0x9e3779b97f4a7c15 + bad_position) * 0x9e3779b97f4a7c15 + bad_value) * 0x9e3779b97f4a7c15 >> 32) | 1;
  }
};
)"},
    {"add_word(", R"(
__device__ __forceinline__ void add_word(char* p, f32 a, f32 b, f32 c, f32 d) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" :: "l"(__cvta_generic_to_global(p)), "f"(a), "f"(b), "f"(c), "f"(d) : "memory");
#else
  f32* const word = global<f32>(p);
  atomicAdd(word, a); atomicAdd(word + 1, b); atomicAdd(word + 2, c); atomicAdd(word + 3, d);
#endif
}
)"},
    {"take_turn(", R"(
// Turns `block`, one of a piece's in this round, into one of all its `blocks`.
__device__ __forceinline__ bool take_turn(u32& block, u64 blocks) {
  const u32 shift = __ffs(gridDim.y) - 1;
  block += u32(blockIdx.y * blocks >> shift);
  return block < (blockIdx.y + 1) * blocks >> shift;
}
)"},
    {"scan_block(", R"(
// The sum of `value` over the threads before this one. Every thread of the block calls it.
__device__ __forceinline__ i64 scan_block(i64 value, i64& total) {
  __shared__ i64 sums[8];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  i64 sum = value;
  for (u32 distance = 1; distance < 32; distance *= 2) {
    const i64 below = __shfl_up_sync(~0u, sum, distance);
    if (lane >= distance) sum += below;
  }
  __syncthreads();
  if (lane == 31) sums[warp] = sum;
  __syncthreads();
  total = 0;
  for (u32 other = 0; other < 8; ++other) {
    total += sums[other];
    if (other < warp) sum += sums[other];
  }
  return sum - value;
}
)"},
    {"Entry<", "template <class T> struct alignas(2 * sizeof(T)) Entry { T key, update; };\n"},
    {"from_f16(", R"(
__device__ __forceinline__ f32 from_f16(f16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x; }
)"},
    {"to_f16(", R"(
__device__ __forceinline__ f16 to_f16(f32 x) { f16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
)"},
});

}  // namespace

std::string prelude_for(std::string_view body) {
  std::string prelude;
  for (const Definition& each : std::views::reverse(definitions)) {
    if (body.find(each.mention) != std::string_view::npos ||
        prelude.find(each.mention) != std::string::npos) {
      prelude.insert(0, each.text);
    }
  }
  return prelude;
}

}  // namespace ixjit::cuda
