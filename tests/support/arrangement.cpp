#include "tests/support/arrangement.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>

#include "tests/reference/selection.hpp"
#include "tests/support/target.hpp"

namespace support {
namespace {

using reference::bytes_of;

/// Gaps multiply from axis to axis, so they stop once a tensor spans this many elements.
constexpr Int widest_gapped_span = 1 << 18;

Int offset_of(const Placement& placement, const Shape& coordinates) {
  Int elements = 0;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    elements += coordinates[axis] * placement.strides[axis];
  }
  return placement.offset + elements * bytes_of(placement.dtype);
}

/// The bytes that a tensor reaches, from `low` up to `high`.
struct Reach {
  Int low;
  Int high;
};

Reach reach_of(const Placement& placement) {
  if (reference::count_of(placement.shape) == 0) return {placement.offset, placement.offset};
  Reach reach{placement.offset, placement.offset + bytes_of(placement.dtype)};
  for (std::size_t axis = 0; axis < placement.shape.size(); ++axis) {
    const Int span =
        (placement.shape[axis] - 1) * placement.strides[axis] * bytes_of(placement.dtype);
    (span < 0 ? reach.low : reach.high) += span;
  }
  return reach;
}

bool is_constant_along(const Array& value, Int axis) {
  if (value.shape[axis] < 2) return false;
  const Shape inner(value.shape.begin() + axis + 1, value.shape.end());
  const Int step = reference::count_of(inner);
  for (Int k = 0; k < value.size(); ++k) {
    if (k / step % value.shape[axis] == 0) continue;
    if (std::memcmp(value.element(k), value.element(k - step), bytes_of(value.dtype)) != 0) {
      return false;
    }
  }
  return true;
}

/// Half of all layouts are row-major, which is what the tuned schedules are for.
Placement draw_strides(const Array& value, bool is_written, Random& random) {
  Placement placement = row_major(value);
  if (random.one_in(2)) return placement;
  Shape order = random.permutation(value.rank());
  if (!random.one_in(3)) std::ranges::sort(order, std::greater{});
  Int stride = 1;
  for (const Int axis : order) {
    if (!is_written && is_constant_along(value, axis)) {
      placement.strides[axis] = 0;
      continue;
    }
    if (stride * value.shape[axis] < widest_gapped_span && random.one_in(4)) {
      stride += random.one_in(2) ? random.between(1, 3) : stride;
    }
    placement.strides[axis] = random.one_in(5) ? -stride : stride;
    stride *= std::max<Int>(value.shape[axis], 1);
  }
  return placement;
}

/// Gives tensors, already placed relative to one another, a block of their own.
void settle(Arrangement& arrangement, const std::vector<Placement*>& tensors, bool at_back,
            Int slack) {
  Reach all = reach_of(*tensors[0]);
  for (const Placement* tensor : tensors) {
    all = {std::min(all.low, reach_of(*tensor).low), std::max(all.high, reach_of(*tensor).high)};
  }
  const Int bytes = whole_pages(all.high - all.low + slack);
  for (Placement* tensor : tensors) {
    tensor->block = arrangement.block_bytes.size();
    tensor->offset += at_back ? bytes - slack - all.high : slack - all.low;
  }
  arrangement.block_bytes.push_back(bytes);
}

void settle_randomly(Arrangement& arrangement, const std::vector<Placement*>& tensors,
                     Random& random) {
  Int slack = 0;
  if (random.one_in(4)) slack = random.between(1, 7) * bytes_of(tensors[0]->dtype);
  if (random.one_in(12)) slack = random.between(1, 63);
  settle(arrangement, tensors, !random.one_in(3), slack);
}

/// Moves `output` onto `input`: a few elements off, anywhere across it, or into its gaps.
void overlap(Placement& input, Placement& output, Random& random) {
  const Int element = bytes_of(output.dtype);
  output.offset = reach_of(input).low - reach_of(output).low;
  if (random.one_in(4)) {
    for (Int& stride : input.strides) stride *= 2;
    for (Int& stride : output.strides) stride *= 2;
    output.offset = 2 * output.offset + element;
  } else if (random.one_in(2)) {
    output.offset += random.between(-3, 3) * element;
  } else if (!random.one_in(3)) {
    const Int span = reach_of(input).high - reach_of(input).low;
    output.offset += random.between(-span, span) / element * element + (random.one_in(8) ? 1 : 0);
  }
}

/// An input that could be the first result: a scatter's destination, or any of its type.
std::optional<std::size_t> draw_in_place(const Trial& trial, Random& random) {
  if (trial.destination && !random.one_in(3)) return trial.destination;
  const Array& result = trial.expected[0];
  for (const Int k : random.permutation(std::ssize(trial.operands))) {
    const Array& value = trial.operands[k].value;
    if (value.dtype == result.dtype && value.shape == result.shape && random.one_in(3)) return k;
  }
  return {};
}

std::string describe_place(const std::string& name, const Placement& placement) {
  return fmt::format(" {}@{}+{}", name, placement.block, placement.offset);
}

}  // namespace

Array Placement::load(const Bytes& image) const {
  Array value(dtype, shape);
  Int k = 0;
  reference::for_each_element(shape, [&](const Shape& at) {
    std::memcpy(value.element(k++), &image[offset_of(*this, at)], bytes_of(dtype));
  });
  return value;
}

void Placement::store(const Array& value, Bytes& image) const {
  Int k = 0;
  reference::for_each_element(shape, [&](const Shape& at) {
    std::memcpy(&image[offset_of(*this, at)], value.element(k++), bytes_of(dtype));
  });
}

Placement row_major(const Array& value) {
  Placement placement{value.dtype, value.shape, Shape(value.shape.size(), 1)};
  for (Int axis = value.rank() - 1; axis > 0; --axis) {
    placement.strides[axis - 1] = placement.strides[axis] * std::max<Int>(value.shape[axis], 1);
  }
  return placement;
}

Arrangement arrange_plainly(const Trial& trial) {
  Arrangement arrangement;
  for (const Operand& operand : trial.operands) {
    arrangement.inputs.push_back(row_major(operand.value));
    settle(arrangement, {&arrangement.inputs.back()}, true, 0);
  }
  return arrangement;
}

Arrangement arrange_randomly(const Trial& trial, Random& random) {
  Arrangement arrangement;
  auto& [block_bytes, inputs, outputs, in_place] = arrangement;
  if (!trial.expected.empty() && !random.one_in(6)) {
    in_place = draw_in_place(trial, random);
    for (const Array& result : trial.expected) {
      outputs.push_back(draw_strides(result, true, random));
    }
  }
  for (const Operand& operand : trial.operands) {
    const bool is_written = in_place == inputs.size();
    inputs.push_back(is_written ? outputs[0] : draw_strides(operand.value, false, random));
  }

  // Each input shares its block with at most one output, so that outputs never overlap.
  std::vector<std::vector<Placement*>> blocks;
  for (Placement& input : inputs) blocks.push_back({&input});
  for (Placement& output : outputs) {
    const auto k = std::size_t(random.below(std::ssize(blocks) + 1));
    if (in_place && &output == outputs.data()) {
      blocks[*in_place].push_back(&output);
    } else if (k < inputs.size() && blocks[k].size() == 1 && random.one_in(3)) {
      overlap(inputs[k], output, random);
      blocks[k].push_back(&output);
    } else {
      blocks.push_back({&output});
    }
  }
  for (const auto& tensors : blocks) settle_randomly(arrangement, tensors, random);
  return arrangement;
}

std::string describe(const Trial& trial, const Arrangement& arrangement) {
  std::string command = fmt::format("ixjit explain \"{}\"", trial.expression);
  std::string places = "at block+byte:";
  for (std::size_t k = 0; k < trial.operands.size(); ++k) {
    const Placement& input = arrangement.inputs[k];
    command += fmt::format(" '{}={}'", trial.operands[k].name, to_string(input.type()));
    places += describe_place(trial.operands[k].name, input);
  }
  for (const Placement& output : arrangement.outputs) {
    places += describe_place("out=" + to_string(output.type()), output);
  }
  return command + "\n" + places;
}

}  // namespace support
