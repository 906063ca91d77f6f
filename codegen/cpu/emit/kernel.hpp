#pragma once

// One Transfer, scheduled: the routines to compile, and the calls that a launch makes to them.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/cpu/emit/routine.hpp"

namespace ixjit::cpu {

/// How a Job cuts one loop. The last block takes in a remainder of less than `least` steps.
struct Blocking {
  std::int64_t extent = 1;
  std::int64_t block = 1;
  std::int64_t least = 1;

  std::int64_t count() const;
  Steps steps(std::int64_t index) const;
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

  std::int64_t tasks() const;
};

/// Jobs whose tasks may run in any order, on any threads.
struct Phase {
  std::vector<Job> jobs;
  std::int64_t bytes = 0;          ///< its traffic, which decides whether threads pay
  bool streams = false;            ///< each thread needs a store fence when it is done
  bool stays_on_one_core = false;  ///< it is quicker than its lines would pass between cores
};

/// Phases run in order, until one meets a bad index.
class Kernel {
 public:
  /// Scratch memory is taken from the workspace, from `workspace_bytes` on.
  Kernel(const CpuTarget& target, Baking& baking, std::int64_t workspace_bytes)
      : target_(target), baking_(&baking), workspace_bytes_(workspace_bytes) {}

  const CpuTarget& target() const { return target_; }

  /// Binds a routine. Those that then have one key share their code.
  Call add(std::unique_ptr<Routine> routine);
  /// The same, with nothing baked.
  Call add_general(std::unique_ptr<Routine> routine);
  /// Adds a phase of one job, whose tasks each call the routine.
  void add_phase(std::unique_ptr<Routine> routine, std::vector<Blocking> tasks, std::int64_t bytes);

  /// Whether a routine whose code is tied to the length of its rows is worth its compile.
  bool welcomes(Routine& tied);

  Baking& baking() const { return *baking_; }

  /// Uninitialised, and aligned to 256 bytes.
  Pointer scratch(std::int64_t bytes);
  std::int64_t workspace_bytes() const { return workspace_bytes_; }

  std::size_t routine_count() const { return routines_.size(); }
  static std::string routine_name(std::size_t index);

  Digest key() const;
  void emit(llvm::Module& module) const;

  /// Such as "transpose, streaming".
  std::string techniques() const;
  std::string spec_text() const;
  /// The spec, then the phases.
  std::string to_string() const;

  std::vector<Phase> phases;

 private:
  bool is_crowded() const;
  Call bind(std::unique_ptr<Routine> routine, Baking& baking);

  CpuTarget target_;
  Baking* baking_;  ///< used only while routines are added
  std::int64_t workspace_bytes_;
  std::vector<std::unique_ptr<Routine>> routines_;
  std::unordered_map<Digest, std::size_t, Digest::Hash> by_key_;
  std::string keys_;
};

}  // namespace ixjit::cpu
