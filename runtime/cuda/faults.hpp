#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/cuda/emit/launch.hpp"
#include "jit/cuda/driver.hpp"
#include "jit/fork.hpp"
#include "runtime/back_end.hpp"

namespace ixjit::cuda {

class Gpu;

/// The bad indices that a device's kernels have met, and that nobody has been told of yet.
/// Each stream has a Fault in host memory, so looking at it takes no call, lock or wait.
class Faults {
 public:
  explicit Faults(Gpu& gpu);

  /// Gives a plan the number that its kernels report. Its errors can be told for a long while after
  /// that is dropped, since its kernels may not even have started.
  std::shared_ptr<const std::uint64_t> enroll(BadIndexDescriber describer,
                                              std::vector<std::int64_t> tape_inputs = {});

  /// Gives one call of a plan a number to report instead, by which its inputs are found again.
  std::uint64_t note_call(std::uint64_t plan, std::span<const std::int64_t> tape_inputs);

  Fault* of_stream(StreamHandle stream) { return &faults_[find(stream, true)]; }
  /// A graph may be launched on any stream, so each of them raises what graphs report.
  Fault* of_graphs() { return &faults_[most_streams]; }

  /// Gives a run its marks, and a word for them. A graph repeats its marks, so
  /// it must clear that word first.
  void give_halt(Run& run, bool captured);

  bool pending(StreamHandle stream);

  /// Throws a pending error, once. Wait for the stream first, or its kernels may report again.
  void raise(StreamHandle stream);

 private:
  struct Enrolled {
    BadIndexDescriber describe;
    std::vector<std::int64_t> tape_inputs;
  };

  static constexpr std::size_t most_streams = 4096;
  /// Runs take them in turn, so those in flight together do not share one. Graphs have as many.
  static constexpr std::size_t halt_words = 32768;

  std::size_t find(StreamHandle stream, bool claim);
  Fault* first_pending(StreamHandle stream);
  /// Empty if its plan or its call is forgotten.
  std::optional<Error> error_of(const Fault& fault) const;

  Fault* faults_ = nullptr;
  std::array<std::atomic<std::uintptr_t>, most_streams> owners_ = {};
  std::shared_ptr<void> halts_;
  std::array<std::atomic<std::uint64_t>, 2> runs_ = {};

  Mutex mutex_;
  std::uint64_t plans_ = 0;
  std::unordered_map<std::uint64_t, Enrolled> enrolled_;
  std::deque<std::uint64_t> dropped_;
  std::vector<std::int64_t> calls_;  ///< a ring: of each, its plan, its count of inputs, and those
  std::uint64_t noted_words_ = 0;
};

}  // namespace ixjit::cuda
