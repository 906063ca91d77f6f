#pragma once

#include <string_view>

#include "templates/lowering/fates.hpp"

namespace ixjit {

inline constexpr std::string_view about_to_be_overwritten = "a result overwrites what it reads";

/// Chooses for each node, once, between fusing it into its readers and storing it, and says when.
///
/// It starts from the program that stores everything, and goes from the results to the inputs.
/// When a node's turn comes, every statement that reads it is known. It is fused only if that
/// lowers their total price, so the outcome never costs more than one step for each node.
void decide(const Traced& traced, const Memory& memory, Fates& fates, Program& program);

}  // namespace ixjit
