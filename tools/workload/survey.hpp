#pragma once

#include <cstdint>
#include <ixjit/runtime.hpp>
#include <string>

#include "tools/workload/operands.hpp"

namespace ixjit::tools {

/// What a call compiles to.
struct Survey {
  std::int64_t bytes = 0;  ///< that its Transfers read and write
  std::string schedule;
  double compile_seconds = 0;
};

/// One like `options` that compiles at once, and neither reads nor writes any file.
Runtime runtime_apart(RuntimeOptions options);

/// Makes the call once, on a Runtime apart.
Survey survey(const Runtime& runtime, const Workload& workload, const Call& call);

}  // namespace ixjit::tools
