// As much of CUDA C++ as generated kernels use, for the host's compiler. It follows hooks.hpp.
// Threads take turns on one core, so an atomic is a plain update.

static StandInHooks* hooks;

#define __global__
#define __device__
#ifdef STAND_IN_WATCHES
#define __forceinline__ inline __attribute__((always_inline))
#else
#define __forceinline__
#endif
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static __attribute__((section("block_shared")))
#define __builtin_assume(fact)
#define threadIdx (hooks->thread)
#define blockIdx (hooks->block)
#define gridDim (hooks->grid)
#define __syncthreads() hooks->sync_block()
#define __syncwarp() hooks->shuffle(~0u, 0, 0)
#define __nanosleep(time) hooks->sleep()
#define __threadfence()
#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
#define __umulhi(a, b) unsigned((unsigned long long)unsigned(a) * unsigned(b) >> 32)
#define __ballot_sync(mask, vote) hooks->match(mask, bool(vote), 1)

extern char __start_block_shared[] __attribute__((weak, visibility("hidden")));
extern char __stop_block_shared[] __attribute__((weak, visibility("hidden")));

// It is given the kernel a second time, to learn the types of its parameters.
template <auto kernel, class Run, class Table>
static StandInKernel describe_kernel(void (*)(Run, const Table&)) {
  return {[](void* run, void* table) { kernel(*(Run*)run, *(Table*)table); },
          {sizeof(Run), sizeof(Table)}, __start_block_shared, __stop_block_shared};
}

// The compiler checks each access's alignment and each array's bounds, and calls these.
extern "C" void __ubsan_handle_type_mismatch_v1(void*, void*) { hooks->fault(716); }
extern "C" void __ubsan_handle_out_of_bounds(void*, void*) { hooks->fault(700); }

// ThreadSanitizer's instrumentation, with none of its library: the compiler calls these at each access.
#define UNWATCHED extern "C" __attribute__((no_sanitize("thread"))) void
#define WATCH(name, bytes, is_store) \
  UNWATCHED __tsan_##name(void* at, unsigned long range) { if (hooks) hooks->note_access(at, bytes, is_store, __builtin_return_address(0)); }
#define WATCH_SIZE(bytes) WATCH(read##bytes, bytes, false) WATCH(write##bytes, bytes, true) \
  WATCH(unaligned_read##bytes, bytes, false) WATCH(unaligned_write##bytes, bytes, true)
#ifdef STAND_IN_WATCHES
WATCH_SIZE(1) WATCH_SIZE(2) WATCH_SIZE(4) WATCH_SIZE(8) WATCH_SIZE(16)
WATCH(read_range, range, false) WATCH(write_range, range, true)
UNWATCHED __tsan_init() {}
UNWATCHED __tsan_func_entry(void*) {}
UNWATCHED __tsan_func_exit() {}
#endif

template <class T> static unsigned __match_any_sync(unsigned mask, T value) {
  return hooks->match(mask, value, value);
}
template <class T> static T __shfl_sync(unsigned mask, T value, unsigned lane) {
  union { unsigned long long bits; T value; } both = {0};
  both.value = value;
  both.bits = hooks->shuffle(mask, both.bits, lane % 32);
  return both.value;
}
template <class T> static T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, lane < distance ? lane : lane - distance);
}

template <class T> static T atomicAdd(T* at, T value) { const T old = *at; *at = old + value; return old; }
template <class T> static T atomicMax(T* at, T value) { const T old = *at; if (value > old) *at = value; return old; }
template <class T> static T atomicMin(T* at, T value) { const T old = *at; if (value < old) *at = value; return old; }
template <class T> static T atomicCAS(T* at, T expected, T value) { const T old = *at; if (old == expected) *at = value; return old; }

template <class T> static T fmod(T a, T b) { return T(hooks->fmod(a, b)); }
template <class T> static T floor(T x) { return T(hooks->floor(x)); }
template <class T> static T sqrt(T x) { return T(hooks->sqrt(x)); }
template <class T> static T fabs(T x) { return T(__builtin_fabs(x)); }
template <class T> static T copysign(T size, T sign) { return T(__builtin_copysign(size, sign)); }
