#include "templates/lowering/memory.hpp"

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/overloaded.hpp"
#include "codegen/ir/analysis.hpp"

namespace ixjit {
namespace {

/// What every device's widest access, and its cache line, divide.
constexpr std::int64_t block_alignment = 256;

/// No machine has this much, and back ends can add their scratch to it without overflow.
constexpr std::int64_t most_workspace = std::int64_t{1} << 60;

Storage storage_of(Pointer pointer, const SizedType& type) {
  Shape strides = strides_of(type);
  for (Size& stride : strides) stride = wrapping_multiply(stride, size_of(type.dtype));
  return {pointer, strides};
}

/// Whether an index repeats along an axis decides how a scatter groups its floats, so it is
/// guarded.
SizedType with_known_repeats(SizedType type) {
  if (!is_integer(type.dtype)) return type;
  for (Size& stride : type.strides) {
    if (stride == 0) stride = 0;
  }
  return type;
}

template <class Visit>
void for_each_pointer(Transfer& transfer, const Visit& visit) {
  const auto visit_loads = [&](Code& code) {
    for (Instruction& load : code) {
      if (load.op == Op::load) visit(load.address.pointer);
    }
  };
  const auto visit_step = [&](Code& code, Address& written) {
    visit_loads(code);
    visit(written.pointer);
  };
  std::visit(Overloaded{
                 [&](Move& move) {
                   for (Nest& nest : move.nests) {
                     for_each_statement(
                         nest, [&](Statement& one) { visit_step(one.code, one.destination); });
                   }
                 },
                 [&](Scatter& scatter) { visit_step(scatter.code, scatter.destination); },
                 [&](Fold& fold) {
                   visit_loads(fold.code);
                   visit_step(fold.finish.code, fold.finish.destination);
                 },
                 [&](Sort& sort) { visit_step(sort.code, sort.order); },
                 [&](Count& count) {
                   visit_step(count.code, count.table);
                   visit(count.bits.pointer);
                 },
                 [&](Compact& compact) {
                   visit_step(compact.code, compact.table);
                   visit(compact.bits.pointer);
                   for (Compact::Output& output : compact.outputs) {
                     visit(output.destination.pointer);
                   }
                 },
             },
             transfer);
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
      record(*node, storage_of(pointer, with_known_repeats(traced.inputs[input->index])));
    } else if (const auto* literal = std::get_if<Literal>(&node->rule)) {
      std::vector<std::byte>& constants = program.constants;
      const std::int64_t offset = round_up(std::ssize(constants), block_alignment);
      constants.resize(static_cast<std::size_t>(offset));
      constants.insert(constants.end(), literal->bytes.begin(), literal->bytes.end());
      record(*node, storage_of({Space::constant, tensors_++, offset}, {node->dtype, node->shape}));
    }
  }
}

const Storage* Memory::find(const Node& node) const {
  const auto found = stored_.find(&node);
  return found == stored_.end() ? nullptr : &found->second;
}

Storage Memory::result(std::size_t index) const {
  return storage_of({Space::result, static_cast<std::uint32_t>(index)},
                    traced_.result_types[index]);
}

Storage Memory::borrow(const Node& node, const Shape& shape, Moment now, Moment until) {
  const Size bytes = element_count(shape) * size_of(node.dtype);
  if (bytes > most_workspace - workspace_.bytes()) {
    fail(ErrorKind::memory, "{} needs more workspace than can be addressed", describe(node));
  }
  Pointer start{Space::workspace, tensors_++};
  if (bytes.varies()) {
    shelves_by_tensor_[start.index] = shelves_.take(ceil_div(bytes, block_alignment), now, until);
  } else {
    start.offset = workspace_.take(round_up(bytes, block_alignment), now, until);
    program_.workspace_bytes = workspace_.bytes();
  }
  return storage_of(start, {node.dtype, shape});
}

void Memory::place_shelves() {
  if (shelves_.count() == 0) return;
  std::vector<Size> offsets;
  for (std::size_t shelf = 0; shelf < shelves_.count(); ++shelf) {
    offsets.push_back(program_.workspace_bytes);
    program_.workspace_bytes += shelves_.size_of(shelf) * block_alignment;
    if (program_.workspace_bytes > most_workspace) {
      fail(ErrorKind::memory, "the function needs more workspace than can be addressed");
    }
  }
  for (Step& step : program_.steps) {
    for_each_pointer(step.transfer, [&](Pointer& pointer) {
      const auto shelf = shelves_by_tensor_.find(pointer.index);
      if (pointer.space != Space::workspace || shelf == shelves_by_tensor_.end()) return;
      pointer.offset += offsets[shelf->second];
    });
  }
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
