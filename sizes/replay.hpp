#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/internal/size.hpp>
#include <span>
#include <string>
#include <vector>

namespace ixjit {

class Tape;

/// What a later call needs of a Tape: a few steps that check its guards and compute some Sizes.
class Replay {
 public:
  /// Of no Tape: it gives nothing, and always passes.
  Replay() = default;

  /// Takes the guards that `tape` has gained since its last Replay, which a call must pass first.
  Replay(Tape& tape, std::span<const Size> outputs);

  /// The room that `run` needs.
  std::size_t words() const { return start_.size(); }

  /// Whether these inputs pass. If so, `words` then begins with the outputs.
  bool run(const std::int64_t* inputs, std::int64_t* words) const;

  /// Whether every call passes, and gets the `fixed` outputs.
  bool is_fixed() const { return loads_.empty(); }
  const std::int64_t* fixed() const { return start_.data(); }

  /// The first guard that they fail, such as `t >= 2`. Empty if they pass.
  std::string failed_guard(const std::int64_t* inputs) const;

  std::size_t steps() const { return steps_.size(); }
  std::size_t guards() const { return guard_texts_.size(); }
  std::size_t held_bytes() const;

 private:
  class Builder;
  using Word = std::uint32_t;

  /// `to = a + b * c`, or `to = function(a, b)`.
  struct Step {
    Size::Pure function;
    Word to, a, b, c;
  };

  struct Check {
    Word word;  ///< or, in a Load, the input
    Word text;
    std::int64_t low;
    std::uint64_t span;

    bool passes(std::int64_t value) const {
      return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(low) <= span;
    }
  };

  /// Most calls that fail do so here, before any step.
  struct Load {
    Check check;
    Word to;
  };

  struct Copy {
    Word to, from;
  };

  /// Null if all pass.
  const Check* first_failure(const std::int64_t* inputs, std::int64_t* words) const;

  std::vector<std::int64_t> start_;  ///< the words that are fixed, and room for the others
  std::vector<Load> loads_;
  std::vector<Step> steps_;
  std::vector<Check> checks_;
  std::vector<Copy> copies_;
  std::vector<std::string> guard_texts_;
};

}  // namespace ixjit
