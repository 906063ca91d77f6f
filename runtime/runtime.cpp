#include <cerrno>
#include <ixjit/internal/cache.hpp>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/settings.hpp>
#include <ixjit/runtime.hpp>

#include "base/fail.hpp"
#include "base/out_of_memory.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/function_state.hpp"
#include "runtime/call/text_function.hpp"
#include "runtime/options.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {
namespace {

std::shared_ptr<BackEnd> make_back_end(const Runtime::State& state) {
  const bool on_cpu = state.options.device.kind == Device::Kind::cpu;
#if IXJIT_WITH_CPU
  if (on_cpu) return make_cpu_back_end(state.options, state.cache);
#endif
#if IXJIT_WITH_CUDA
  if (!on_cpu) return make_cuda_back_end(state.options, state.cache);
#endif
  fail(ErrorKind::runtime, "this ixjit was built without {}; configure it with -D{}=ON",
       on_cpu ? "its CPU back end" : "CUDA", on_cpu ? "IXJIT_CPU" : "IXJIT_CUDA");
}

/// Whether a tracer of this mangled type stands for one body of code, as a lambda's does. One that
/// adapts a pointer to a function, or a `std::function`, may stand for any.
bool names_its_code(std::string_view type) {
  return type.find("adaptIPF") == type.npos && type.find("adaptISt8function") == type.npos;
}

}  // namespace

void Runtime::State::start_back_end() { back_end = make_back_end(*this); }

std::string_view version() { return IXJIT_VERSION; }

Runtime::Runtime(const RuntimeOptions& options) try
    : state_(std::make_shared<State>(complete(options))) {
  state_->start_back_end();
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

Function Runtime::jit(std::string_view text, const JitOptions& options) const try {
  return jit_text(state_, text, options);
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

Function Runtime::trace(Tracer tracer, std::optional<std::size_t> arity,
                        const JitOptions& options) const try {
  const std::string_view type = tracer.target_type().name();
  const Function function(
      std::make_shared<Function::State>(state_, std::move(tracer), arity, options));
  if (names_its_code(type)) {
    identify(function, {fmt::format("{} {}", program_invocation_short_name, type), options.name});
  }
  return function;
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

Tensor Runtime::allocate(const TensorType& type) const {
  TensorType dense{type.dtype, type.shape};
  validate(dense, "allocate: the type");
  std::shared_ptr<void> memory =
      state_->back_end->allocate(std::max<std::size_t>(dense_bytes(dense), 1), nullptr);
  void* data = memory.get();
  return {data, std::move(dense), device(), std::move(memory)};
}

void Runtime::copy_bytes(void* destination, const void* source, std::size_t bytes,
                         void* stream) const {
  if (bytes == 0) return;
  if (destination == nullptr || source == nullptr) {
    fail(ErrorKind::value, "copy_bytes: the {} is null", source ? "destination" : "source");
  }
  state_->back_end->copy_bytes(destination, source, bytes, stream, "copy_bytes");
}

void Runtime::empty_pool() const { state_->back_end->empty_pool(); }

void Runtime::synchronize(void* stream) const { state_->back_end->synchronize(stream); }

Device Runtime::device() const { return state_->options.device; }

Stats Runtime::stats() const {
  Stats stats = state_->cache->stats();
  stats.plans = state_->plans;
  return stats;
}

const RuntimeOptions& Runtime::options() const { return state_->options; }

void internal::observe_stages(const Runtime& runtime,
                              std::function<void(const CompiledStage&)> observer) {
  Runtime::State::of(runtime).stage_observer = std::move(observer);
}

void internal::set_interrupt_check(const Runtime& runtime, void (*check)()) {
  Runtime::State::of(runtime).interrupt_check = check;
}

std::vector<std::pair<std::string, std::string>> internal::info() {
  const RuntimeOptions options = complete({});
  std::vector<std::pair<std::string, std::string>> lines = {{"ixjit", IXJIT_VERSION}};
#if IXJIT_WITH_CPU
  for (auto& line : cpu_info(options)) lines.push_back(std::move(line));
#endif
  lines.emplace_back("threads", std::to_string(options.threads.value_or(1)));
#if IXJIT_WITH_CUDA
  for (auto& line : cuda_info()) lines.push_back(std::move(line));
#endif
  const Cache cache(options);
  const std::string why = cache.why_unused();
  lines.emplace_back("cache", why.empty() ? cache.folder()
                                          : fmt::format("{} (not used: {})", cache.folder(), why));
  return lines;
}

}  // namespace ixjit
