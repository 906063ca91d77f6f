#include "runtime/call/writes.hpp"

#include <absl/container/inlined_vector.h>
#include <algorithm>

#include "base/fail.hpp"
#include "runtime/overlap/layouts.hpp"

namespace ixjit {
namespace {

void refuse_if_overlapping(const Function::State& function, std::size_t input,
                           const TensorType& type) {
  if (!may_overlap_itself(type)) return;
  fail(ErrorKind::value, "the function writes to {}, which is {}, whose elements may overlap",
       function.name_of(input), to_string(type));
}

}  // namespace

Writes::Writes(FunctionTrace& trace, Traced& whole) : is_apart_(trace.effects().is_distinct) {
  const std::vector<Overlap> of_outs = whole.overlaps;
  for (const auto& [input, value] : trace.effects().writes) {
    const SizedType& type = whole.inputs.at(input);
    refuse_if_overlapping(trace.function(), input, type.hint());
    written_.push_back(input);
    is_apart_.at(input) = false;
    const auto out = std::ranges::find(of_outs, input, &Overlap::input);
    if (out != of_outs.end() && !out->same) {
      fail(ErrorKind::value, "the function writes to {}, which out {} may overlap",
           trace.function().name_of(input), out->result);
    }
    if (!value || out != of_outs.end()) continue;
    if (!is_surely_empty(type.shape)) whole.overlaps.push_back({whole.results.size(), input, true});
    whole.results.push_back(*value);
    whole.result_types.push_back(type);
    in_place_.push_back(input);
  }
}

void Writes::check(const Function::State& function, std::span<const Tensor> inputs) const {
  absl::InlinedVector<Placed, 8> others(is_apart_.size());
  absl::InlinedVector<Placed, 2> written;
  for (std::size_t input = 0; input < others.size(); ++input) {
    if (is_apart_[input]) others[input] = *place(inputs[input].type(), inputs[input].data());
  }
  for (const std::size_t input : written_) {
    if (!inputs[input].writable()) {
      fail(ErrorKind::value, "the function writes to {}, which is read-only",
           function.name_of(input));
    }
    refuse_if_overlapping(function, input, inputs[input].type());
    written.push_back(*place(inputs[input].type(), inputs[input].data()));
  }
  find_overlaps(others, written, [&](const Overlap& overlap) {
    fail(ErrorKind::value,
         "the function writes to {}, which may overlap {}; pass a copy of one, or pass their "
         "common tensor and take the views inside",
         function.name_of(written_[overlap.result]), function.name_of(overlap.input));
  });
}

}  // namespace ixjit
