#include "runtime/call/text_function.hpp"

#include <fmt/core.h>
#include <ixjit/internal/calls.hpp>
#include <utility>

#include "base/limits.hpp"
#include "runtime/call/function_state.hpp"
#include "runtime/runtime_state.hpp"
#include "runtime/text/literals.hpp"

namespace ixjit {
namespace {

/// More are a table of data, and would only lengthen each call's signature.
constexpr std::size_t most_open_literals = 32;

std::string as_workload(const std::vector<std::string>& names) {
  std::string operands;
  for (std::size_t at = 0; at < names.size(); ++at) {
    operands += fmt::format(R"({}"{}": {{"type": "$t{}"}})", at == 0 ? "" : ", ", names[at], at);
  }
  return '{' + operands + '}';
}

}  // namespace

Function jit_text(std::shared_ptr<Runtime::State> runtime, std::string_view text,
                  JitOptions options) {
  TextFunction parsed = parse_text(text, options.integers_first);
  OpenText open = open_literals(text, parsed.operands);
  if (options.name.empty()) options.name = text;
  if (options.operands.empty()) options.operands = parsed.operands;
  const auto state = std::make_shared<Function::State>(std::move(runtime), std::move(parsed.tracer),
                                                       parsed.operands.size(), std::move(options));
  Function function(state);
  identify(function, {.code = open.text,
                      .constants = std::string(text),
                      .text = std::string(text),
                      .operands = as_workload(parsed.operands)});

  // A program that writes its changing numbers into the text gets the kernels of one that passes
  // them.
  std::shared_ptr<Changes> common = state->runtime->families.common_changes(state->family);
  if (!common || open.literals.size() > most_open_literals || open.text.size() > max_text_bytes ||
      parsed.operands.size() + open.literals.size() > max_operands) {
    return function;
  }
  state->tracer = parse_text(open.text, state->options.integers_first, open.literals.size()).tracer;
  state->literals = std::move(open.literals);
  state->changes = std::move(common);
  state->family = digest_of(to_string(state->family));  // with a budget of its own
  return function;
}

}  // namespace ixjit
