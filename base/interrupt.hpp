#pragma once

// How the host program ends a long planning, as at Ctrl-C.

#include <chrono>

namespace ixjit {

/// The host's, which throws to end the planning.
using InterruptCheck = void (*)();

/// Runs this thread's check if it is due, and else costs nanoseconds. Call it at each step of work
/// that grows with the expression. Any exception may come of it, and no lock may be held.
void poll_interrupt();

/// Makes `check`, which may be null, this thread's while it lives.
class InterruptScope {
 public:
  explicit InterruptScope(InterruptCheck check);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void poll_interrupt();

  InterruptCheck check_;
  std::chrono::nanoseconds due_;
  InterruptScope* outer_;
};

}  // namespace ixjit
