#pragma once

#include <atomic>
#include <cstdint>
#include <ixjit/internal/stages.hpp>
#include <ixjit/runtime.hpp>
#include <memory>
#include <optional>

#include "base/interrupt.hpp"
#include "jit/kernel_cache.hpp"
#include "runtime/back_end.hpp"
#include "runtime/shapes/declarations.hpp"
#include "runtime/shapes/families.hpp"
#include "runtime/shapes/journal.hpp"

namespace ixjit {

struct [[gnu::visibility("hidden")]] Runtime::State {
  explicit State(const RuntimeOptions& completed)
      : options(completed),
        cache(std::make_shared<KernelCache>(options)),
        declarations(*cache),
        families(cache->folder()) {
    if (options.record && !options.record->empty()) journals.emplace(*options.record);
  }

  void start_back_end();

  RuntimeOptions options;
  std::shared_ptr<KernelCache> cache;
  std::shared_ptr<BackEnd> back_end;
  Declarations declarations;
  Families families;
  std::optional<Journals> journals;  ///< with IXJIT_RECORD
  std::atomic<std::uint64_t> plans = 0;
  InterruptCheck interrupt_check = nullptr;
  std::function<void(const CompiledStage&)> stage_observer;

  /// If a test sets it, it decides for every plan and call from then on.
  Baking baking = Baking::fixed_numbers;

  static State& of(const Runtime& runtime) { return *runtime.state_; }
};

}  // namespace ixjit
