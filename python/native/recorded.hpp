#pragma once

// What a plan keeps of its trace, for the binding.

#include <cstddef>
#include <ixjit/internal/recording.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ixjit::python {

/// A backward pass, as `_autograd` runs it.
struct Backward : BackwardPass {
  std::string name;
  bool deterministic;
};

/// It holds no Python object, so a plan may drop it without the GIL, which guards its use.
struct Recorded {
  struct Write {
    std::size_t operand;
    bool is_recorded;  ///< whether autograd is to see it
  };

  /// Under autograd the last results are their values, and the framework writes them.
  std::vector<Write> writes;

  /// Only under autograd.
  std::optional<Recording> recording;
  std::string name;
  bool deterministic = true;

  using Places = Recording::Places;

  /// Results, and the operands that their gradients may reach.
  using Group = std::pair<Places, Places>;

  /// The differentiable results as one group or, `apart`, by the operands that they reach.
  const std::vector<Group>& groups(const Places& wanted, bool apart);
  std::shared_ptr<const Backward> backward(const Places& wanted, const Places& seeded);

 private:
  Places wanted_;  ///< for which `groups_` were found
  std::vector<Group> groups_;
  std::map<Group, std::shared_ptr<const Backward>> passes_;
};

}  // namespace ixjit::python
