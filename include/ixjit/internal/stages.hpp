#pragma once

// What a Runtime compiles, for the command line to show. Not installed.

#include <chrono>
#include <cstdint>
#include <functional>
#include <ixjit/export.hpp>
#include <ixjit/runtime.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ixjit {
inline namespace internal {

/// A Function is one stage, or several if a shape depends on data.
struct CompiledStage {
  std::int64_t bytes;                  ///< that its Transfers read and write, index checks aside
  std::vector<std::string> schedules;  ///< the name of each kernel's
  std::chrono::duration<double> compile_time;

  /// As `Plan::explain`. It is good only while the observer runs.
  std::function<std::string(std::string_view)> explain;
};

/// `observer` is told of each stage that is planned from now on. No other thread may be planning.
IXJIT_API void observe_stages(const Runtime& runtime,
                              std::function<void(const CompiledStage&)> observer);

}  // namespace internal
}  // namespace ixjit
