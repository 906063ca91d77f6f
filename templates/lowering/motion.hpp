#pragma once

// How a term changes as a statement's loops run, and whether `simplify` will make it affine.

#include <span>

#include "codegen/ir/analysis.hpp"
#include "codegen/terms/graph.hpp"

namespace ixjit {

struct Motion {
  LoopSet loops = 0;      ///< that it depends on
  LoopSet looked_up = 0;  ///< that loaded data in it depends on
  LoopSet uneven = 0;     ///< along which it jumps, for that reason or another
  bool folds = true;      ///< splitting the loops leaves a sum of them, or a constant
  int nesting = 0;        ///< the cuts that must be made in turn for that
  double slope = 0;       ///< how far a step of its innermost loop takes it, as a rule

  int cuts = 0;  ///< that its own operation takes, if it folds
  std::size_t cut_loop = 0;
};

/// The loops of a statement, and what may be done to them.
struct LoopBox {
  std::vector<Term> loops;
  std::vector<double> steps;  ///< of each, nominally
  LoopSet inner = 0;          ///< the last one that has steps
  LoopSet splittable = 0;
  bool has_periods = false;  ///< a loop may also become two, to remove a division
};

/// `earlier` has the Motion of each term with a lower id.
Motion motion_of(Term term, const LoopBox& box, std::span<const Motion> earlier);

}  // namespace ixjit
