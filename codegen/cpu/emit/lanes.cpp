#include "codegen/cpu/emit/lanes.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "codegen/cpu/emit/windows.hpp"

namespace ixjit::cpu {
namespace {

/// Indices reach the scalar registers in pairs, as loads and extracts are what a gather waits for.
Value half_of(Value pair, int lane, DType dtype) { return convert(pair >> (lane % 2 * 32), dtype); }

}  // namespace

LaneLoop LaneLoop::consecutive(Value origin, int lanes) {
  LaneLoop loop{origin, std::vector<std::int64_t>(static_cast<std::size_t>(lanes)), lanes};
  std::iota(loop.steps.begin(), loop.steps.end(), 0);
  return loop;
}

Lanes::Lanes(const Cursor& cursor, std::vector<LaneLoop> loops, std::vector<bool> wanted)
    : cursor_(cursor),
      b_(cursor.builder()),
      loops_(std::move(loops)),
      wanted_(std::move(wanted)),
      values_(cursor.code().size()) {
  // A check or a division acts on every lane, so none may hold just anything.
  const auto minds_every_lane = [](Op op) {
    return op == Op::check || op == Op::floor_divide || op == Op::modulo;
  };
  if (std::ranges::any_of(cursor.code(), minds_every_lane, &Instruction::op)) wanted_.clear();
  wanted_.resize(loops_.front().steps.size(), true);
}

Value Lanes::value(Ref ref) {
  if (cursor_.pending(ref) == 0) return cursor_.value(ref);
  return as_declared(computed(ref), cursor_.code()[ref]);
}

Value Lanes::computed(Ref ref) {
  if (values_[ref]) return values_[ref];
  const Instruction& instruction = cursor_.code()[ref];
  // Operands come first, since a check asks for its position off the main path. For the same
  // reason a sum is not kept.
  const auto prepare = [&](const auto& self, Ref operand) -> void {
    if (cursor_.pending(operand) == 0) return;
    const Instruction& needed = cursor_.code()[operand];
    if (needed.op != Op::sum) computed(operand);
    for (const Multiple& addend : needed.addends) self(self, addend.of);
  };
  for_each_operand(instruction, [&](Ref operand) { prepare(prepare, operand); });

  if (instruction.op == Op::sum) return sum(ref);
  return values_[ref] = instruction.op == Op::load
                            ? load(ref)
                            : emit_operation(b_, cursor_.code(), ref, cursor_.checks(),
                                             [this](Ref operand) { return value(operand); });
}

Value Lanes::sum(Ref ref) {
  const Instruction& instruction = cursor_.code()[ref];
  Value uniform = cursor_.partial_sum(ref);
  Value varying = b_.number(0);
  for (std::size_t k = 0; k < loops_.size(); ++k) {
    const Value stride = b_.value_of(instruction.strides[cursor_.depth() + k]);
    uniform = uniform + loops_[k].origin * stride;
    varying = varying + b_.numbers(loops_[k].steps) * stride;
  }
  for (const auto& [factor, of] : instruction.addends) {
    if (cursor_.pending(of) != 0) varying = varying + value(of) * b_.value_of(factor);
  }
  return varying + uniform;
}

Value Lanes::source_at_origin(Ref load) const {
  const Instruction& address = address_of(cursor_.code(), cursor_.code()[load]);
  Value pointer = cursor_.source(load);
  for (std::size_t k = 0; k < loops_.size(); ++k) {
    pointer = pointer + loops_[k].origin * b_.value_of(address.strides[cursor_.depth() + k]);
  }
  return pointer;
}

Value Lanes::load(Ref ref) {
  const DType dtype = cursor_.code()[ref].dtype;
  const Instruction& address = address_of(cursor_.code(), cursor_.code()[ref]);
  const auto varies = [&](const Multiple& addend) { return cursor_.pending(addend.of) != 0; };
  if (std::ranges::any_of(address.addends, varies)) return load_each_lane(ref);

  WantedElements elements{.end = 1};
  elements.offsets.assign(wanted_.size(), 0);
  for (std::size_t k = 0; k < loops_.size(); ++k) {
    if (loops_[k].reach == 1) continue;
    const Number& bytes = address.strides[cursor_.depth() + k];
    if (!bytes.baked() || bytes % size_of(dtype) != 0 || std::abs(bytes) > widest_shuffled_stride) {
      return load_each_lane(ref);
    }
    const std::int64_t stride = bytes / size_of(dtype);
    (stride < 0 ? elements.begin : elements.end) += stride * (loops_[k].reach - 1);
    for (std::size_t lane = 0; lane < wanted_.size(); ++lane) {
      std::optional<std::int64_t>& offset = elements.offsets[lane];
      offset = offset.value_or(0) + stride * loops_[k].steps[lane];
    }
  }
  for (std::size_t lane = 0; lane < wanted_.size(); ++lane) {
    if (!wanted_[lane]) elements.offsets[lane].reset();
  }
  return load_by_windows(b_, source_at_origin(ref), dtype, elements);
}

Value Lanes::load_each_lane(Ref ref) {
  std::vector<Value> elements;
  for (int lane = 0; lane < count(); ++lane) elements.push_back(load_lane(ref, lane));
  return join(elements);
}

Value Lanes::load_lane(Ref ref, int lane) {
  return b_.load(source(ref, lane), cursor_.code()[ref].dtype);
}

Value Lanes::source(Ref load, int lane) {
  const Code& code = cursor_.code();
  const Instruction& address = address_of(code, code[load]);
  Value pointer = source_at_origin(load);
  for (std::size_t k = 0; k < loops_.size(); ++k) {
    pointer = pointer + b_.value_of(address.strides[cursor_.depth() + k]) * loops_[k].steps[lane];
  }
  for (const auto& [factor, of] : address.addends) {
    if (cursor_.pending(of) == 0) continue;
    pointer = pointer + convert(index_in(of, lane), DType::i64) * b_.value_of(factor);
  }
  return pointer;
}

Value Lanes::index_in(Ref coordinate, int lane) {
  const Code& code = cursor_.code();
  const Instruction& instruction = code[coordinate];
  // An index that needs no check is quicker to load again than to extract.
  const Ref origin = instruction.op == Op::cast ? instruction.operands[0] : coordinate;
  if (code[origin].op == Op::load && is_integer(code[origin].dtype)) {
    if (size_of(code[origin].dtype) != 4 || !is_contiguous(origin)) return load_lane(origin, lane);
    return half_of(b_.load(source(origin, lane / 2 * 2), DType::u64), lane, code[origin].dtype);
  }
  Value all = computed(coordinate);
  if (all.lanes % 4 != 0) return extract(all, lane);
  if (traits_of(instruction.op).confines && instruction.small_bound) all = convert(all, DType::u32);
  if (all.dtype != DType::u32) return extract(all, lane);
  return half_of(extract(reinterpret(all, DType::u64), lane / 2), lane, DType::u32);
}

bool Lanes::is_contiguous(Ref load) const {
  const Instruction& address = address_of(cursor_.code(), cursor_.code()[load]);
  return loops_.size() == 1 && count() % 2 == 0 && address.addends.empty() &&
         address.strides.back().is(size_of(cursor_.code()[load].dtype)) &&
         loops_.front().steps == LaneLoop::consecutive({}, count()).steps;
}

}  // namespace ixjit::cpu
