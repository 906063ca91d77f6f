#include "runtime/call/plan_trace.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/writes.hpp"
#include "runtime/runtime_state.hpp"
#include "runtime/shapes/open_type.hpp"
#include "templates/core/node.hpp"

namespace ixjit {

std::vector<bool> named_numbers(const TensorType& type) {
  std::vector<bool> flags;
  for (const std::int64_t number : numbers_of(type)) flags.push_back(is_named(number));
  return flags;
}

PlanTrace::PlanTrace(const PlanTerms& terms, std::span<const std::int64_t> extents, Counter counter)
    : FunctionTrace(terms.function),
      terms_(terms),
      extents_(extents.begin(), extents.end()),
      counter_(std::move(counter)) {
  for (std::size_t input = 0; input < terms.inputs.size(); ++input) {
    add_input(open(terms.inputs[input], function().name_of(input)));
  }
  if (!terms.numbers.empty()) set_numbers({terms.numbers.begin(), terms.numbers.end()});
}

SizedType PlanTrace::open(const TensorType& type, const std::string& name) {
  if (terms_.extents.empty()) return type;
  const TensorType filled = terms_.extents.filled(type, extents_);
  validate(filled, name, /*may_be_unknown=*/true);
  for (const std::int64_t number : numbers_of(type)) {
    if (is_named(number)) variables_.push_back(terms_.extents.find(number));
  }
  return put_on(tape(), {filled, named_numbers(type)}, name);
}

Size PlanTrace::add_variable(std::size_t variable, std::int64_t value, std::string name) {
  variables_.push_back(variable);
  return tape().input(value, std::move(name));
}

/// An extent that a layout leaves unknown is the result's, which may have no name.
std::vector<SizedType> PlanTrace::open_results(std::span<const Expr> results) {
  std::vector<SizedType> layouts;
  for (const TensorType& type : terms_.options.results) {
    const std::size_t result = layouts.size();
    Shape& shape = layouts.emplace_back(open(type, fmt::format("out{}", result))).shape;
    if (result >= results.size() || shape.size() != results[result].ndim()) continue;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].is(unknown)) shape[axis] = shape_of(results[result])[axis];
    }
  }
  return layouts;
}

/// Gives each result that is an input that input's layout, and lists the pairs.
void PlanTrace::place_in_inputs(Traced& traced) const {
  const PlanOptions& options = terms_.options;
  if (!options.in_place.empty() && options.in_place.size() != traced.results.size()) {
    fail(ErrorKind::value, "plan: in_place has {} entries, but there are {} results",
         options.in_place.size(), traced.results.size());
  }
  std::vector<bool> taken(traced.inputs.size());
  for (std::size_t result = 0; result < options.in_place.size(); ++result) {
    const std::optional<std::size_t> chosen = options.in_place[result];
    if (!chosen) continue;
    const std::size_t input = *chosen;
    if (input >= traced.inputs.size()) {
      fail(ErrorKind::value, "plan: in_place names input {}, but there are {}", input,
           traced.inputs.size());
    }
    SizedType& type = traced.result_types[result];
    const SizedType& host = traced.inputs[input];
    if (type.dtype != host.dtype || type.shape != host.shape ||
        (!options.results.empty() && type != host)) {
      fail(ErrorKind::value, "plan: result {} is {}, so it cannot be in place in {}, which is {}",
           result, to_string(type), function().name_of(input), to_string(host));
    }
    type = host;
    if (is_surely_empty(type.shape)) continue;
    if (taken[input]) {
      fail(ErrorKind::value, "plan: two results are in place in {}", function().name_of(input));
    }
    taken[input] = true;
    traced.overlaps.push_back({result, input, true});
  }
}

Stage PlanTrace::compile(const Traced& traced, const Program& program) const {
  const std::size_t alignment = std::min<std::size_t>(terms_.options.alignment, INT64_C(1) << 62);
  return {*function().runtime,
          traced,
          program,
          {.name = function().options.name,
           .alignments = {static_cast<std::int64_t>(alignment)},
           .is_explained = true,
           .for_any_threads = terms_.is_for_calls}};
}

PlanCase PlanTrace::plan() {
  const auto is_set = [](const auto& input) { return input.has_value(); };
  set_in_place(!terms_.overlaps.empty() || std::ranges::any_of(terms_.options.in_place, is_set));
  std::vector<Expr> results = run().results;
  const std::vector<SizedType> layouts = open_results(results);
  Traced traced = traced_into(std::move(results), layouts);
  inputs_read(traced);  // refuses those of other traces
  traced.overlaps = terms_.overlaps;
  place_in_inputs(traced);
  if (!effects().writes.empty()) const Writes added(*this, traced);
  result_types_ = traced.result_types;
  for (std::size_t result = 0; result < result_types_.size() && terms_.extents.empty(); ++result) {
    refuse_self_overlap(result, result_types_[result].hint());
  }

  PlanCase planned{.program = lower(traced),
                   .overlaps = traced.overlaps,
                   .names = variables_,
                   .tape = shared_tape(),
                   .extents = extents_};
  planned.stage = compile(traced, planned.program);
  ++function().runtime->plans;
  return planned;
}

std::optional<std::vector<Size>> PlanTrace::read(const Expr& setting) {
  fail(ErrorKind::value,
       "plan: a setting depends on the data of {}, so there is no one plan; call the function, or "
       "give the setting as a number",
       name_of(setting).value_or("a tensor"));
}

std::optional<Trace::Tally> PlanTrace::count(const Expr& counted, Size flags) {
  if (!counter_) {
    fail(ErrorKind::value,
         "plan: a shape depends on a mask's data, so there is no one plan; call the function, or "
         "use compact, whose shape is fixed");
  }
  const Traced& stage = probing(counted);
  compile(stage, lower(stage));
  carry();
  const Size found = counter_(*this, flags);
  return Tally{add_input({counted.dtype(), shape_of(counted)}), found};
}

}  // namespace ixjit
