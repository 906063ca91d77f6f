#include "codegen/ir/scatter.hpp"

#include <vector>

namespace ixjit {

LoopSet indexed_loops(const Scatter& scatter) {
  const std::vector<LoopSet> needs = dependencies(scatter.code);
  LoopSet loops = scatter.guard == no_ref ? 0 : needs[scatter.guard];
  for (const Scatter::Coordinate& coordinate : scatter.coordinates) loops |= needs[coordinate.at];
  return loops;
}

Op combining_op(Reduce reduce, DType dtype) {
  if (dtype == DType::boolean) {
    return reduce == Reduce::mul || reduce == Reduce::amin ? Op::bit_and : Op::bit_or;
  }
  if (reduce == Reduce::amin) return Op::minimum;
  if (reduce == Reduce::amax) return Op::maximum;
  return reduce == Reduce::mul ? Op::multiply : Op::add;
}

}  // namespace ixjit
