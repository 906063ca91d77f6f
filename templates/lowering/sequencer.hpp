#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "templates/lowering/fuser.hpp"
#include "templates/lowering/fusion_limits.hpp"

namespace ixjit {

/// Puts the steps of a Program in order. A node is stored if it cannot be fused, or if a result is
/// about to overwrite what it reads; all that is left of the results is then one Move.
class Sequencer {
 public:
  /// `nodes` is all that the results and the checks need, each after its operands.
  Sequencer(const Traced& traced, std::span<const Node* const> nodes, Fusion fusion);

  Program run() &&;

 private:
  /// Which checks must have passed before a step starts.
  enum class Caution : std::uint8_t {
    own,     ///< those that it reads but does not finish
    others,  ///< all that it does not finish: it may overwrite an index, or is the last
    all,     ///< every one: it changes a tensor in place
  };
  using Writes = std::vector<std::pair<std::size_t, const Node*>>;

  void share_homes_with_bases();

  Fuser new_fuser() const { return {memory_, checks_, most_rules_}; }
  bool needs_storage(const Node& node) const;
  std::vector<const Node*> unstored_under(std::span<const Node* const> roots) const;
  std::optional<std::size_t> home_of(const Node& node) const;
  Storage place(const Node& node);
  bool lies_in(const Node& node, std::size_t result) const;

  /// Stores whatever `roots` need that cannot be fused, themselves included.
  void settle(std::span<const Node* const> roots);
  void store(const Node& node, std::string_view why);
  void store_compacted(const Node& node);
  void store_scattered(const Node& node);
  void protect_readers(std::size_t result, std::span<const Node* const> chain);
  void write_results(const Writes& writes, Caution caution);

  void verify(const Node& check);
  void emit(Step step, const Fuser& fuser, Caution caution);

  const Traced& traced_;
  std::span<const Node* const> nodes_;
  Cuts cuts_;
  std::size_t most_rules_;
  Program program_;
  Memory memory_;
  CheckList checks_;

  std::unordered_map<const Node*, std::size_t> homes_;  ///< the result that a node is, or becomes
  std::vector<bool> written_;                           ///< by result
  NodeSet chained_;  ///< scatters that only the next scatter reads, and so share its destination
  NodeSet verified_;
  NodeSet waiting_;  ///< while a scatter overwrites an input: it, and all that needs it
};

}  // namespace ixjit
