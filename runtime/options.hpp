#pragma once

#include <ixjit/runtime.hpp>

namespace ixjit {

/// Fills in what is left unsaid from the environment, or else by default, and refuses what is
/// invalid. `cpu` and `arch` may stay unsaid. `cache_dir` is empty if there is no home folder.
RuntimeOptions complete(RuntimeOptions options);

}  // namespace ixjit
