#pragma once

// IXJIT_RECORD: the calls of one Function in the text form, as lines of a workload file.

#include <cstdint>
#include <ixjit/plan.hpp>
#include <ixjit/tensor.hpp>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "jit/descriptor.hpp"
#include "jit/fork.hpp"

namespace ixjit {

/// Opens the file to append to. A value error if it cannot be.
Descriptor open_journal(const std::string& path);

class Journal {
 public:
  /// `operands` is as `Identity::operands` says. `options` are more keys, each after a comma.
  Journal(const Descriptor& file, std::string text, std::string operands, std::string options);

  /// A call or a plan.
  struct Use {
    std::span<const TensorType> inputs;
    std::span<const std::int64_t> numbers;
    std::vector<std::optional<std::string>> in_place;  ///< by result, the operand that it is
    bool lacked_kernels;                               ///< they were not on disk or in a bundle
  };

  /// Nothing is written until a use has lacked kernels. From then on, a call that no line covers
  /// gets one with ranges that are several times wider.
  void note_call(const Use& use);

  void note_plan(const Use& use, std::span<const ExtentRange> extents) const;

 private:
  /// What one number of the calls has been.
  struct Spread {
    std::int64_t least;
    std::int64_t most;
    std::size_t twin;  ///< the first number that has always equalled it
  };

  /// Calls whose numbers correspond.
  struct Kind {
    std::vector<Spread> spreads;
    bool is_written = false;
  };

  static bool widen(Kind& kind, std::span<const std::int64_t> values);
  void write(const Use& use, std::span<const ExtentRange> extents, bool is_guessed) const;

  const Descriptor& file_;
  std::string text_;
  std::string operands_;
  std::string options_;

  Mutex mutex_;
  bool has_lacked_kernels_ = false;
  std::map<Digest, Kind> kinds_;
};

}  // namespace ixjit
