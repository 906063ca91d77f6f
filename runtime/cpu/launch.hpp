#pragma once

#include <cstdint>
#include <ixjit/context.hpp>
#include <span>
#include <vector>

#include "codegen/cpu/emit/kernel.hpp"
#include "runtime/cpu/thread_pool.hpp"

namespace ixjit::cpu {

/// The threads that one run may use: the host's, if it lends any.
struct Workers {
  ThreadPool& pool;
  int threads;
  const Context& context;
};

/// A Phase with its code loaded. Its jobs lie end to end in a few arrays, since there may be one
/// for each of thousands of small pieces.
class Launch {
 public:
  Launch(const Phase& phase, std::span<const Entry> entries);

  /// Runs every task, and gives the first bad index that any met. It allocates nothing.
  BadIndex run(const Bases& bases, const Workers& workers) const;

  std::size_t held_bytes() const;

 private:
  /// Where a job starts in each list. It ends where the next one starts.
  struct JobStart {
    std::int64_t task;
    std::size_t loop;
    std::size_t call;
  };

  struct LoadedCall {
    Entry entry;
    std::size_t origin;  ///< of its arguments
  };

  void run_tasks(Steps tasks, Bases bases, BadIndex& bad) const;

  std::vector<JobStart> jobs_;
  std::vector<Blocking> loops_;
  std::vector<LoadedCall> calls_;
  std::vector<std::int64_t> arguments_;
  std::int64_t bytes_;
  bool streams_;
  bool is_small_;  ///< threads would not pay
};

}  // namespace ixjit::cpu
