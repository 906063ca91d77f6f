#pragma once

#include "templates/lowering/checks.hpp"

namespace ixjit {

/// Appends a step for each node that is stored, in the order of their moments, then one Move for
/// all that is left of the results. Checks that no step makes in time get steps of their own.
void sequence(const Traced& traced, const Fates& fates, const CheckList& checks, Memory& memory,
              Program& program);

}  // namespace ixjit
