#include "templates/lowering/memory.hpp"

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/tensor_type.hpp"

namespace ixjit {
namespace {

/// What every device's widest access, and its cache line, divide.
constexpr std::int64_t block_alignment = 256;

/// No machine has this much, and back ends can add their scratch to it without overflow.
constexpr std::int64_t most_workspace = std::int64_t{1} << 60;

Storage storage_of(Pointer pointer, const TensorType& type) {
  Dims strides = strides_of(type);
  for (std::int64_t& stride : strides) stride = wrapping_multiply(stride, size_of(type.dtype));
  return {pointer, strides};
}

}  // namespace

Memory::Memory(const Traced& traced, std::span<const Node* const> nodes, Program& program)
    : traced_(traced), program_(program), overlapped_(traced.results.size()) {
  std::unordered_map<std::size_t, std::size_t> same_result;
  for (const auto& [result, input, same] : traced.overlaps) {
    if (same) same_result[input] = result;
  }
  // Results do not overlap each other, so an input that is one of them overlaps no other.
  for (const auto& [result, input, same] : traced.overlaps) {
    if (!same && same_result.contains(input)) continue;
    overlapped_[result] = true;
    results_by_input_.emplace(input, result);
  }

  for (const Node* node : nodes) {
    if (const auto* input = std::get_if<Input>(&node->rule)) {
      const auto same = same_result.find(input->index);
      const Pointer pointer = same == same_result.end()
                                  ? Pointer{Space::input, static_cast<std::uint32_t>(input->index)}
                                  : result(same->second).pointer;
      record(*node, storage_of(pointer, traced.inputs[input->index].pinned()));
    } else if (const auto* literal = std::get_if<Literal>(&node->rule)) {
      std::vector<std::byte>& constants = program.constants;
      const std::int64_t offset = round_up(std::ssize(constants), block_alignment);
      constants.resize(static_cast<std::size_t>(offset));
      constants.insert(constants.end(), literal->bytes.begin(), literal->bytes.end());
      record(*node, storage_of({Space::constant, tensors_++, offset},
                               {node->dtype, node->shape.pinned()}));
    }
  }
}

const Storage* Memory::find(const Node& node) const {
  const auto found = stored_.find(&node);
  return found == stored_.end() ? nullptr : &found->second;
}

Storage Memory::result(std::size_t index) const {
  return storage_of({Space::result, static_cast<std::uint32_t>(index)},
                    traced_.result_types[index].pinned());
}

Storage Memory::borrow(const Node& node, const Dims& shape, Moment now, Moment until) {
  const std::int64_t bytes = element_count(shape) * size_of(node.dtype);
  if (bytes > most_workspace - workspace_.bytes()) {
    fail(ErrorKind::memory, "{} needs more workspace than can be addressed", describe(node));
  }
  const std::int64_t offset = workspace_.take(round_up(bytes, block_alignment), now, until);
  program_.workspace_bytes = workspace_.bytes();
  return storage_of({Space::workspace, tensors_++, offset}, {node.dtype, shape});
}

std::vector<std::size_t> Memory::writers_of(const Pointer& pointer) const {
  if (pointer.space == Space::result) return {pointer.index};
  std::vector<std::size_t> writers;
  if (pointer.space != Space::input) return writers;
  const auto [first, last] = results_by_input_.equal_range(pointer.index);
  for (auto found = first; found != last; ++found) writers.push_back(found->second);
  return writers;
}

}  // namespace ixjit
