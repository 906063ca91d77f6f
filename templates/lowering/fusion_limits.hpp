#pragma once

// Where fusing would be slower than a pass through workspace.

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "templates/lowering/lower.hpp"
#include "templates/lowering/nodes.hpp"

namespace ixjit {

/// How much work one fused element may hold. Most of a large expression usually folds away as its
/// loops are split, so lowering starts bold, and retreats only if the result `is_unwieldy`.
enum class Fusion : std::uint8_t { bold, moderate, timid };

/// The nodes to store, each with the reason. `nodes` come after their operands.
using Cuts = std::unordered_map<const Node*, std::string_view>;
Cuts choose_cuts(std::span<const Node* const> nodes, Fusion fusion);

/// How often one step may run rules. A bold step is cut nowhere for its size, so this bounds it.
std::size_t most_rules(std::size_t nodes, Fusion fusion);

/// Whether some statement is too long to compile quickly, loads many values to keep one, or divides
/// often.
bool is_unwieldy(const Program& program);

}  // namespace ixjit
