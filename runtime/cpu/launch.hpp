#pragma once

#include <cstdint>
#include <ixjit/context.hpp>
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

/// A Phase with its code loaded.
class Launch {
 public:
  Launch(Phase phase, std::vector<Entry> entries);

  /// Runs every task, and gives the first bad index that any met. It allocates nothing.
  BadIndex run(const Bases& bases, const Workers& workers) const;

  std::size_t held_bytes() const;

 private:
  void run_tasks(Steps tasks, Bases bases, BadIndex& bad) const;

  Phase phase_;
  std::vector<Entry> entries_;
  std::vector<std::int64_t> task_ends_;  ///< by job, with all tasks numbered end to end
};

}  // namespace ixjit::cpu
