#pragma once

#include <ixjit/runtime.hpp>
#include <memory>
#include <string_view>

namespace ixjit {

/// As `Runtime::jit`.
Function jit_text(std::shared_ptr<Runtime::State> runtime, std::string_view text,
                  JitOptions options);

}  // namespace ixjit
