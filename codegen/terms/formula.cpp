#include "codegen/terms/formula.hpp"

#include <bit>

namespace ixjit {

Symbol Symbol::number(std::int64_t value, DType of) const {
  if (is_float(of)) return real(static_cast<double>(value), of);
  return {term.graph->baked(of, value)};
}

Symbol Symbol::real(double value, DType of) const {
  const auto single = std::bit_cast<std::int32_t>(static_cast<float>(value));
  return {term.graph->baked(of, of == DType::f32 ? single : std::bit_cast<std::int64_t>(value))};
}

Symbol complex_of(Symbol real, Symbol imaginary) {
  return real.then(Op::pair, size_of(real.dtype()) == 4 ? DType::c64 : DType::c128, imaginary);
}

// The operands stand in the Graph as loads from two inputs.
Formula::Formula(DType a, DType b, const std::function<Symbol(Symbol, Symbol)>& define)
    : a_(graph_->load(a, {.index = 0}, {})),
      b_(graph_->load(b, {.index = 1}, {})),
      result_(define({a_}, {b_}).term) {}

}  // namespace ixjit
