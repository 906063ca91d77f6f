#pragma once

// What a plan keeps of its trace, for the binding.

#include <cstddef>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/recording.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace ixjit::python {

using Places = Recording::Places;

/// The expression of a call under autograd, whose Sizes are formulas on `tape`.
struct Forward {
  Recording recording;
  std::shared_ptr<const Tape> tape;
  std::string name;
  Identity identity;
  bool deterministic;
};

/// A backward pass, as `_autograd` runs it. Its call takes the inputs of the forward tape, a seed
/// for each result that is `seeded`, and the operands that were `saved`.
struct Backward {
  std::shared_ptr<const Forward> forward;
  Places sources;
  Places seeded;
  Places saved;
};

/// Results that are one node of a framework's graph.
class Group {
 public:
  /// Inside the forward trace, since what must be saved may depend on its numbers.
  Group(std::shared_ptr<const Forward> forward, Places results, Places sources, Places feeders);

  const Places& results() const { return whole_.seeded; }
  const Places& sources() const { return whole_.sources; }
  const Places& saved() const { return whole_.saved; }

  /// The earlier results that these were made from. To a Backward they are further operands.
  const Places& feeders() const { return feeders_; }

  /// `is_seeded` has an entry for each of its results.
  std::shared_ptr<const Backward> backward(const std::vector<bool>& is_seeded);

 private:
  Backward whole_;
  Places feeders_;
  std::map<std::vector<bool>, std::shared_ptr<const Backward>> passes_;
};

/// It holds no Python object, so a plan may drop it without the GIL, which guards its use.
struct Recorded {
  struct Write {
    std::size_t operand;
    bool is_recorded;  ///< whether autograd is to see it
  };

  /// Under autograd the last results are their values, and the framework writes them.
  std::vector<Write> writes;

  std::vector<std::shared_ptr<Group>> groups;

  /// The results that depend on `wanted`, as one group or, `apart`, by the operands that they
  /// reach. One that was made from another comes in a later group, so that its gradient passes that
  /// one.
  void add_groups(const std::shared_ptr<const Forward>& forward, const Places& wanted, bool apart);
};

}  // namespace ixjit::python
