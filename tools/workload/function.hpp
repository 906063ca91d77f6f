#pragma once

#include <ixjit/runtime.hpp>

#include "tools/workload/workload.hpp"

namespace ixjit::tools {

/// A workload's expression with its constants in place. It takes each item of a list as an operand.
Function function_of(const Runtime& runtime, const Workload& workload);

}  // namespace ixjit::tools
