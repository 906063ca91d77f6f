#pragma once

// IXJIT_RECORD: the calls of one Function in the text form, as lines of a workload file.

#include <array>
#include <cstdint>
#include <ixjit/plan.hpp>
#include <ixjit/tensor.hpp>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "jit/descriptor.hpp"
#include "jit/fork.hpp"

namespace ixjit {

class Journal {
 public:
  /// `operands` is as `Identity::operands` says; without them `text` is only a name. `options` are
  /// more keys, each after a comma.
  Journal(const Descriptor& file, std::string text, std::string operands, std::string options);

  /// A call or a plan.
  struct Use {
    std::span<const TensorType> inputs;
    std::span<const std::int64_t> numbers;
    std::vector<std::optional<std::string>> in_place;  ///< by result, the operand that it is
    bool lacked_kernels;                               ///< they were not on disk or in a bundle
    std::string_view obstacle = {};  ///< why no workload can say it, if the caller knows

    /// After `in_place`.
    void note_layouts(std::span<const TensorType> outs);
  };

  /// Nothing is written until a use has lacked kernels. From then on, a call that no line covers
  /// gets one with ranges that are several times wider.
  void note_call(const Use& use);

  void note_plan(const Use& use, std::span<const ExtentRange> extents);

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
  void write(const Use& use, std::span<const ExtentRange> extents, bool is_guessed);
  void warn(std::string_view obstacle);

  const Descriptor& file_;
  std::string text_;
  std::string operands_;
  std::string options_;

  Mutex mutex_;
  bool has_lacked_kernels_ = false;
  bool has_warned_ = false;
  std::map<Digest, Kind> kinds_;
};

/// The file, and a Journal for each text, however many Functions are made of it.
class Journals {
 public:
  /// A value error if it cannot be appended to.
  explicit Journals(const std::string& path);

  Journal& of(const std::string& text, const std::string& operands, const std::string& options);

 private:
  Descriptor file_;
  Mutex mutex_;
  std::map<std::array<std::string, 3>, Journal> journals_;
};

}  // namespace ixjit
