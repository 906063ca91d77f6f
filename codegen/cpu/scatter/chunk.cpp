#include "codegen/cpu/scatter/chunk.hpp"

#include "codegen/cpu/mask/flags.hpp"

namespace ixjit::cpu {

Chunk::Chunk(RoutineBuilder& b, const std::vector<Number>& extents, Value index, Value size)
    : number_(b.number(0)), is_first_(number_ == 0), is_last_(is_first_) {
  Value steps = b.number(1);
  for (const Number& extent : extents) steps = steps * extents_.emplace_back(b.value_of(extent));
  first_ = unravel(b, index * size, extents);
  last_ = unravel(b, min((index + 1) * size, steps) - 1, extents);
}

Value Chunk::begin() const { return select(is_first_, first_[depth_], 0); }
Value Chunk::end() const { return select(is_last_, last_[depth_] + 1, extents_[depth_]); }

Chunk Chunk::enter(Value step) const {
  Chunk inner = *this;
  if (!has_next_loop()) return inner;
  inner.number_ = number_ * extents_[depth_] + step;
  inner.is_first_ = is_first_ & (step == first_[depth_]);
  inner.is_last_ = is_last_ & (step == last_[depth_]);
  ++inner.depth_;
  return inner;
}

}  // namespace ixjit::cpu
