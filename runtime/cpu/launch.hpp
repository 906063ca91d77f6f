#pragma once

#include <cstdint>
#include <ixjit/context.hpp>
#include <optional>
#include <span>
#include <vector>

#include "runtime/cpu/kernel_source.hpp"
#include "runtime/cpu/thread_pool.hpp"

namespace ixjit::cpu {

/// The threads that one run may use: the host's, if it lends any.
struct Workers {
  ThreadPool& pool;
  int threads;
  const Context& context;
};

/// A Phase with its code loaded. All its numbers lie end to end in one list of words, since there
/// may be a job for each of thousands of small pieces: its bytes, the number of each job's first
/// task if threads may share them, and then each job's loops and arguments.
class Launch {
 public:
  /// If any word varies, all are appended to `numbers`, so that routines read them where they are.
  Launch(const Phase& phase, const KernelCode& code, std::vector<Size>& numbers);

  /// Runs every task, and gives the first bad index that any met. It allocates nothing.
  BadIndex run(const Bases& bases, const std::int64_t* numbers, const Workers& workers) const;

  std::size_t held_bytes() const;

 private:
  struct LoadedJob {
    std::size_t loops;  ///< where their words start
    std::size_t depth;
    std::size_t first_call;
    std::size_t end_call;
  };

  struct LoadedCall {
    Entry entry;  ///< null if it was not compiled yet
    std::size_t routine;
    std::size_t origin;  ///< of its arguments
  };

  /// Up to `count` tasks, from that of `job` which follows the `skipped` ones.
  struct Tasks {
    std::size_t job;
    std::int64_t skipped;
    std::int64_t count;
  };

  void run_tasks(const std::int64_t* words, Tasks tasks, Bases bases, BadIndex& bad) const;
  BadIndex share_tasks(const std::int64_t* words, const Bases& bases, const Workers& workers) const;

  const KernelCode* code_;
  std::vector<LoadedJob> jobs_;
  std::vector<LoadedCall> calls_;
  std::vector<std::int64_t> fixed_words_;  ///< or none, and they start at `first_number_`
  std::size_t first_number_;
  std::optional<std::size_t> condition_;  ///< the word that says where it is, if the phase has one
  bool streams_;
  bool may_share_;
};

}  // namespace ixjit::cpu
