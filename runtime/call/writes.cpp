#include "runtime/call/writes.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"

namespace ixjit {

Writes::Writes(FunctionTrace& trace, Traced& whole) {
  const std::vector<Overlap> of_outs = whole.overlaps;
  for (const auto& [input, value] : trace.effects().writes) {
    const TensorType type = whole.inputs.at(input).pinned();
    const std::string name = trace.function().name_of(input);
    if (may_overlap_itself(type)) {
      fail(ErrorKind::value, "the function writes to {}, which is {}, whose elements may overlap",
           name, to_string(type));
    }
    written_.push_back(input);
    const auto out = std::ranges::find(of_outs, input, &Overlap::input);
    if (out != of_outs.end() && !out->same) {
      fail(ErrorKind::value, "the function writes to {}, which out {} may overlap", name,
           out->result);
    }
    if (!value || out != of_outs.end()) continue;
    if (!is_empty(type.shape)) whole.overlaps.push_back({whole.results.size(), input, true});
    whole.results.push_back(*value);
    whole.result_types.push_back(type);
    in_place_.push_back(input);
  }

  const TensorType nothing{DType::u8, {0}};
  std::vector<TensorType> others;
  for (const bool is_distinct : trace.effects().is_distinct) {
    others.push_back(is_distinct ? whole.inputs[others.size()].pinned() : nothing);
  }
  std::vector<TensorType> written;
  for (const std::size_t input : written_) {
    written.push_back(whole.inputs[input].pinned());
    others[input] = nothing;
  }
  layouts_ = Layouts(std::move(others), std::move(written));
}

void Writes::check(const Function::State& function, std::span<const Tensor> inputs) const {
  std::vector<const void*> all;
  std::vector<void*> written;
  for (const Tensor& input : inputs) all.push_back(input.data());
  for (const std::size_t input : written_) {
    if (!inputs[input].writable()) {
      fail(ErrorKind::value, "the function writes to {}, which is read-only",
           function.name_of(input));
    }
    written.push_back(inputs[input].data());
  }
  layouts_.find_overlaps(all.data(), written.data(), [&](const Overlap& overlap) {
    fail(ErrorKind::value,
         "the function writes to {}, which may overlap {}; pass a copy of one, or pass their "
         "common tensor and take the views inside",
         function.name_of(written_[overlap.result]), function.name_of(overlap.input));
  });
}

}  // namespace ixjit
