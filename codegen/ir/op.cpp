#include "codegen/ir/op.hpp"

#include <array>

namespace ixjit {
namespace {

struct OpFacts {
  std::string_view name;
  int arity;
};

constexpr std::array<OpFacts, 29> op_facts{{
    {"loop", 0},   {"sum", 0},       {"quotient", 1}, {"remainder", 1},  {"clamp", 1},
    {"wrap", 1},   {"check", 2},     {"within", 1},   {"constant", 0},   {"load", 1},
    {"cast", 1},   {"select", 3},    {"negate", 1},   {"invert", 1},     {"conjugate", 1},
    {"add", 2},    {"subtract", 2},  {"multiply", 2}, {"divide", 2},     {"floor_divide", 2},
    {"modulo", 2}, {"minimum", 2},   {"maximum", 2},  {"bit_and", 2},    {"bit_or", 2},
    {"equal", 2},  {"not_equal", 2}, {"less", 2},     {"less_equal", 2},
}};
static_assert(op_facts.size() == static_cast<std::size_t>(Op::less_equal) + 1);

}  // namespace

std::string_view name_of(Op op) { return op_facts[static_cast<std::size_t>(op)].name; }

int arity_of(Op op) { return op_facts[static_cast<std::size_t>(op)].arity; }

}  // namespace ixjit
