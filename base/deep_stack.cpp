#include "base/deep_stack.hpp"

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/interrupt.hpp"

namespace ixjit {
namespace {

/// A few times what the deepest expressions take, and well under the usual 8 MiB of a thread.
constexpr std::size_t least_stack_bytes = std::size_t{4} << 20;
constexpr std::size_t spare_stack_bytes = 2 * least_stack_bytes;
constexpr std::size_t stack_guard_bytes = std::size_t{64} << 10;

/// Stacks grow down from `high`.
struct StackBounds {
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;
};

/// Empty if the system cannot tell.
StackBounds stack_of_thread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* base = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &base, &bytes);
  pthread_attr_destroy(&attributes);
  const auto low = reinterpret_cast<std::uintptr_t>(base);
  return {low, low + bytes};
}

/// A fiber of the host's is outside these bounds, so its stack counts as short.
bool stack_is_deep() {
  thread_local const StackBounds stack = stack_of_thread();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return here >= stack.low + least_stack_bytes && here < stack.high;
}

class SpareStack {
 public:
  SpareStack()
      : base_(mmap(nullptr, spare_stack_bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)) {
    if (base_ != MAP_FAILED) {
      mprotect(base_, stack_guard_bytes, PROT_NONE);
      return;
    }
    // Where address space is short, malloc may be holding what is free.
    from_heap_ = std::make_unique_for_overwrite<std::byte[]>(spare_stack_bytes);
    base_ = from_heap_.get();
  }
  SpareStack(const SpareStack&) = delete;
  SpareStack& operator=(const SpareStack&) = delete;
  ~SpareStack() {
    if (!from_heap_) munmap(base_, spare_stack_bytes);
  }

  void run(const std::function<void()>& work) {
    work_ = &work;
    starting = this;
    ucontext_t caller;
    ucontext_t callee;
    getcontext(&callee);
    callee.uc_stack = {.ss_sp = base_, .ss_size = spare_stack_bytes};
    callee.uc_link = &caller;
    makecontext(&callee, start, 0);
    swapcontext(&caller, &callee);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  /// An exception cannot unwind from one stack to another.
  static void start() {
    SpareStack& stack = *starting;
    try {
      (*stack.work_)();
    } catch (...) {
      stack.failure_ = std::current_exception();
    }
  }

  static inline thread_local SpareStack* starting = nullptr;

  void* base_;
  std::unique_ptr<std::byte[]> from_heap_;
  const std::function<void()>* work_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace

void run_on_deep_stack(const std::function<void()>& work) {
  if (stack_is_deep()) {
    work();
  } else {
    const InterruptScope unasked(nullptr);
    SpareStack().run(work);
  }
}

}  // namespace ixjit
