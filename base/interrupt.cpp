#include "base/interrupt.hpp"

#include <utility>

#include "base/coarse_time.hpp"

namespace ixjit {
namespace {

/// Too short for a person to notice, and long beside the wait for a lock such as Python's.
constexpr std::chrono::milliseconds time_between_checks(50);

thread_local InterruptScope* innermost_scope = nullptr;

}  // namespace

void poll_interrupt() {
  InterruptScope* scope = innermost_scope;
  if (scope == nullptr || scope->check_ == nullptr || coarse_time() < scope->due_) return;
  scope->check_();
  scope->due_ = coarse_time() + time_between_checks;
}

InterruptScope::InterruptScope(InterruptCheck check)
    : check_(check),
      due_(coarse_time() + time_between_checks),
      outer_(std::exchange(innermost_scope, this)) {}

InterruptScope::~InterruptScope() { innermost_scope = outer_; }

}  // namespace ixjit
