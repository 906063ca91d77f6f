#pragma once

// One Transfer, scheduled: the routines to compile, and the calls that a launch makes to them.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/cpu/emit/amount.hpp"
#include "codegen/cpu/emit/routine.hpp"

namespace ixjit::cpu {

/// Below this much traffic even a worker that is still spinning costs more than it saves.
inline constexpr std::int64_t least_threaded_bytes = std::int64_t{256} << 10;

/// How a Job cuts one loop. The last block takes in a remainder of less than `least` steps.
/// A Job with an empty loop has no tasks.
struct Blocking {
  Size extent = 1;
  Size block = 1;  ///< may exceed the extent. One that was rounded down to 0 counts as 1
  std::int64_t least = 1;

  /// In blocks of up to `steps`.
  void cut_into(Amount steps);

  bool varies() const { return extent.varies() || block.varies(); }
  /// Whether it is one block in every call.
  bool is_whole() const;
  Amount count() const;
  /// The steps of a block, but for the remainder.
  Amount taken() const;
};

/// A function of the library's own, which a Call may name instead of a routine.
struct Precompiled {
  Entry entry = nullptr;
  std::string_view name = {};
};

struct Call {
  std::size_t routine;
  PackedArguments arguments;
  Precompiled precompiled = {};
};

/// A task is one box of blocks. It makes all the calls in turn, while that box is in cache.
struct Job {
  std::vector<Blocking> loops;
  std::vector<Call> calls;

  Amount tasks() const;
};

/// Jobs whose tasks may run in any order, on any threads.
struct Phase {
  std::vector<Job> jobs;
  Size bytes = 0;                  ///< its traffic, which decides whether threads pay
  bool streams = false;            ///< each thread needs a store fence when it is done
  bool stays_on_one_core = false;  ///< it is quicker than its lines would pass between cores
  /// Where in the workspace an earlier phase has left an i64. If that is 0, this one is skipped.
  std::optional<Size> condition = {};
};

/// Phases run in order, until one meets a bad index.
class Kernel {
 public:
  /// Scratch memory is taken from the workspace, from `workspace_bytes` on.
  Kernel(const CpuTarget& target, Baking baking, Size workspace_bytes,
         std::optional<std::size_t> variant = {})
      : target_(target), baking_(baking), workspace_bytes_(workspace_bytes), variant_(variant) {}

  const CpuTarget& target() const { return target_; }

  /// Binds a routine. Those that then have one key share their code.
  Call add(std::unique_ptr<Routine> routine);
  /// Adds a phase of one job, whose tasks each call the routine.
  void add_phase(std::unique_ptr<Routine> routine, std::vector<Blocking> tasks, Size bytes);

  /// Whether further routines should serve any rows: it has many already, or is to bake nothing.
  bool is_general() const;

  /// The one way in which the thread count may shape code. Of `count` schedules it gives the one
  /// that is `suited`, or the `variant` that was asked for, so that a cache can be given them all.
  std::size_t choose_by_threads(std::size_t suited, std::size_t count);
  /// Those among which the thread count chose, if it did.
  std::size_t variants() const { return variants_; }

  /// Uninitialised, and aligned to 256 bytes.
  Pointer scratch(Size bytes);
  Size workspace_bytes() const { return workspace_bytes_; }

  std::size_t routine_count() const { return routines_.size(); }
  static std::string routine_name(std::size_t index);

  Digest key() const;
  /// One for each routine.
  std::vector<Procedure> emit() const;

  /// Such as "transpose, streaming".
  std::string techniques() const;
  std::string spec_text() const;
  /// The spec, then the phases as they are in this call.
  std::string to_string() const;

  std::vector<Phase> phases;

 private:
  CpuTarget target_;
  Baking baking_;
  Size workspace_bytes_;
  std::optional<std::size_t> variant_;
  std::size_t variants_ = 0;
  std::vector<std::unique_ptr<Routine>> routines_;
  std::unordered_map<Digest, std::size_t, Digest::Hash> by_key_;
  std::string keys_;
};

}  // namespace ixjit::cpu
