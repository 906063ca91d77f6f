#pragma once

#include <map>
#include <utility>
#include <vector>

#include "templates/lowering/fates.hpp"
#include "templates/lowering/price.hpp"

namespace ixjit {

/// A statement in the making, and its price. A node that is not decided yet appears as a load, as
/// if it were stored. Fusing it puts its rule in the load's place, in the time of that rule alone.
class Sketch {
 public:
  struct Context {
    const Fates& fates;
    const Memory& memory;
    std::size_t& terms_built;
  };

  /// One place at which the statement reads a node.
  struct Reading {
    const Node* node;
    Coordinates at;
    Term load;
    int depth;  ///< the nodes that are fused between it and the statement
  };

  explicit Sketch(Context context) : context_(context) {}
  Sketch(const Sketch&) = delete;
  Sketch& operator=(const Sketch&) = delete;
  ~Sketch() { context_.terms_built += graph_.size(); }

  // It starts as one of these.

  /// A Move of all of `node`.
  void copy(const Node& node);
  /// The pass of a Counted, Compacted or Sorted node over its first operand.
  void scan(const Node& node);
  /// The values of a Folded node.
  void fold(const Node& node);
  /// The updates of a Scattered node. True if they are a Move.
  bool scatter(const Node& node);
  /// No statement: the shape of a Mapped node, with 1 where its rule ignores an axis.
  Shape distinct_shape(const Node& node);

  void fuse(const Reading& reading);
  Price price() const;

  /// Keeps what was done since the last commit, and gives the readings that are new since then.
  std::vector<Reading> commit();
  /// Goes back to the last commit.
  void undo();

 private:
  /// A term is paid for while the statement needs it.
  struct Account {
    int needs = 0;
    Use use;
    Price price;
  };

  const Coordinates& open(const Shape& extents);
  Term read(const Node& node, const Coordinates& at, int depth);
  Term rule_of(const Node& node, const Coordinates& at, int depth);
  bool interleaves_pieces() const;
  void catch_up();
  void adopt(std::span<const Term> values, Use use, std::size_t first_reading);
  void need(Term term, int change, Use use);
  void settle(Term term, int change);

  Context context_;
  Graph graph_;
  LoopBox box_;
  double price_of_cut_ = 0;
  std::map<ElementKey, Term> loads_;
  std::vector<Motion> motions_;    ///< by term
  std::vector<Account> accounts_;  ///< likewise

  struct Totals {
    Price price;
    std::vector<double> cuts;  ///< by loop
  };
  Totals totals_;
  Totals committed_;
  std::vector<std::pair<std::uint32_t, int>> changed_needs_;
  std::vector<Reading> new_readings_;
};

}  // namespace ixjit
