#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/context.hpp>
#include <memory>
#include <span>
#include <vector>

#include "runtime/back_end.hpp"
#include "sizes/replay.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

/// The Sizes of a Stage, as they are in one call.
struct StageNumbers {
  const std::int64_t* words = nullptr;  ///< what its Replay gives
  std::span<const std::int64_t> tape_inputs = {};
};

/// How a Stage is to be compiled.
struct StageOptions {
  std::string_view name;  ///< of the Function
  Alignments alignments = {};
  bool passes_all = false;  ///< its kernels bake no number that they can be passed
  bool is_explained = false;
  bool for_any_threads = false;  ///< it also compiles what other thread counts would choose
  bool ends_call = true;
};

/// A Program, compiled. A Function is one Stage, or several if a shape depends on data.
class Stage {
 public:
  /// What to do about the Sizes that it needs.
  enum class Sizes : std::uint8_t {
    replayed,  ///< it takes the current Tape's guards, and serves the calls that pass them
    pinned,    ///< it leaves the guards, and serves only this call
  };

  Stage() = default;

  /// It runs nothing, and only has the guards of the current Tape.
  static Stage of_guards();

  Stage(Runtime::State& runtime, const Traced& traced, const Program& program,
        const StageOptions& options, Sizes sizes = Sizes::replayed);

  const Executable& executable() const { return *executable_; }

  /// As `Plan::explain`, given the Program that it was made of. Only if it `is_explained`.
  std::string explain(const Program& program, std::string_view which) const;

  /// Of a Tape that had inputs. Else every call has the `planned` numbers.
  const Replay& replay() const { return replay_; }

  /// As in the call that it was planned for.
  StageNumbers planned() const { return {planned_.data(), planned_inputs_}; }

  /// How many of a Replay's words are its numbers.
  std::size_t word_count() const { return planned_.size(); }

  std::size_t results() const { return results_.size(); }
  DType result_dtype(std::size_t result) const { return results_[result].dtype; }
  std::span<const std::int64_t> result_shape(std::size_t result, StageNumbers numbers) const {
    return {numbers.words + results_[result].word + 1, results_[result].rank};
  }

  /// As if it were row-major, which it is unless the Traced said otherwise.
  TensorType result_type(std::size_t result, StageNumbers numbers) const {
    return {result_dtype(result), result_shape(result, numbers)};
  }
  std::size_t result_bytes(std::size_t result, StageNumbers numbers) const {
    return static_cast<std::size_t>(numbers.words[results_[result].word]);
  }

  /// With room to align it.
  std::size_t workspace_bytes(StageNumbers numbers) const {
    return with_room_to_align(numbers.words[own_words_]);
  }
  static std::size_t with_room_to_align(std::int64_t needed) {
    return needed == 0 ? 0 : static_cast<std::size_t>(needed) + workspace_alignment - 1;
  }

  /// The bytes that a run moves, roughly.
  std::size_t traffic(StageNumbers numbers) const {
    return static_cast<std::size_t>(numbers.words[own_words_ + 1]);
  }

  /// Allocates its workspace if the context has too little.
  void run(BackEnd& back_end, StageNumbers numbers, const void* const* inputs, void* const* outputs,
           const Context& context) const {
    const Frame frame{inputs, outputs, nullptr, numbers.words, numbers.tape_inputs};
    if (const std::size_t bytes = workspace_bytes(numbers); bytes == 0) {
      executable_->run(frame, context);
    } else {
      run_with_workspace(back_end, frame, bytes, context);
    }
  }

  /// The memory that it takes itself, roughly.
  std::size_t held_bytes() const;

 private:
  /// What a Frame promises.
  static constexpr std::size_t workspace_alignment = 256;

  struct Result {
    DType dtype;
    std::size_t rank;
    std::size_t word;  ///< of its bytes, which its extents follow
  };

  void replay_as(std::span<const Size> outputs, Tape& tape);
  void run_with_workspace(BackEnd& back_end, Frame frame, std::size_t bytes,
                          const Context& context) const;

  std::shared_ptr<const Executable> executable_;
  std::size_t own_words_ = 0;  ///< after the Executable's: workspace, traffic, then the results'
  std::vector<Result> results_;
  std::vector<std::int64_t> planned_;
  std::vector<std::int64_t> planned_inputs_;
  std::size_t index_checks_ = 0;
  Replay replay_;
};

/// The expression and types that ask for a plan or a kernel, cut to fit a line of a log.
std::string origin_of(std::string_view name, std::span<const SizedType> inputs);

/// Memory on the device that lasts until the call returns, from the context's allocator or ours.
Tensor allocate_scratch(BackEnd& back_end, std::size_t bytes, const Context& context);

/// The bytes of a row-major tensor of a valid type.
std::size_t dense_bytes(const TensorType& type);

}  // namespace ixjit
