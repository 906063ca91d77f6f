#pragma once

// What a statement costs, in nanoseconds of one core. Only the ratios matter.

#include <span>

#include "templates/lowering/motion.hpp"

namespace ixjit {

/// Of one more launch, with its share of a compile.
inline constexpr double price_of_step = 1500;

/// The sum over a statement's terms. Whether it runs in vectors is known only of the whole.
struct Price {
  double always = 0;
  double in_vectors = 0;
  double one_by_one = 0;
  int obstacles = 0;   ///< terms that keep it from running in vectors
  double untiled = 0;  ///< more, if no register tile can turn its strided loads

  int operations = 0;
  int guarded_pieces = 0;  ///< clamps that stay in the code, on axes that may be empty
  double length = 0;       ///< of the code in one box, on average
  double boxes = 1;        ///< these two are not sums, and are filled in last
  double most_parts = 1;   ///< of one loop

  void add(const Price& other, int times);
  double total() const;

  /// Whether it has grown past what compiles quickly, or what the simplifier can split.
  bool is_unwieldy_beside(const Price& before) const;
};

/// Where a term stands in its statement.
struct Use {
  double share = 1;         ///< of the steps that reach it, once selects have folded
  int hops = 0;             ///< the loads that wait for it in turn, as a part of their addresses
  double tensor_bytes = 0;  ///< of a load
};

Price price_of_term(Term term, const Use& use, const LoopBox& box, std::span<const Motion> motions);

/// Of writing an element of that size at each step.
double price_of_stores(const LoopBox& box, std::int64_t size);

/// Of one more pass over the indices of a scatter, to rows that are far apart.
double price_of_scatter_piece(const LoopBox& box);

}  // namespace ixjit
