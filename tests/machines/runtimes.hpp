#pragma once

#include <functional>

#include "jit/cpu/loader.hpp"
#include "runtime/cpu/back_end.hpp"
#include "runtime/runtime_state.hpp"

namespace machines {

/// Gives a runtime another view of its CPU, and perhaps another way to load its code.
inline ixjit::Runtime altered(ixjit::Runtime runtime,
                              const std::function<void(ixjit::CpuTarget&)>& adjust,
                              ixjit::cpu::Loader loader = nullptr) {
  auto& state = ixjit::Runtime::State::of(runtime);
  state.back_end = ixjit::cpu::make_back_end(state.options, state.cache, adjust, loader);
  return runtime;
}

/// Its plans are compiled and linked, whatever this machine is, so one that calls a missing
/// function is an error. They must not be run.
inline ixjit::Runtime linking_for(const std::string& cpu) {
  return altered(ixjit::Runtime({.cpu = cpu}), [](ixjit::CpuTarget&) {}, ixjit::cpu::load_object);
}

}  // namespace machines
