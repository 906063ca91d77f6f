#include "codegen/cpu/interpreter/interpreter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "base/cpu_target.hpp"
#include "codegen/cpu/interpreter/registers.hpp"

namespace ixjit::cpu {
namespace {

/// It bounds the stack in a build whose handlers do call each other.
constexpr std::size_t most_nested_handlers = 64;

constexpr std::size_t whole_lines(std::size_t bytes) {
  return (bytes + cache_line_bytes - 1) / cache_line_bytes * cache_line_bytes;
}

/// The most bytes that all picks can take at a time.
std::size_t longest_unit(std::span<const Pick> picks) {
  std::size_t breaks = picks.size() | cache_line_bytes;
  for (std::size_t at = 1; at < picks.size(); ++at) {
    if (picks[at].of != picks[at - 1].of || picks[at].byte != picks[at - 1].byte + 1) breaks |= at;
  }
  return std::size_t{1} << std::countr_zero(breaks);
}

}  // namespace

class InterpretedProcedure::Assembler {
 public:
  Assembler(const Procedure& procedure, InterpretedProcedure& made)
      : procedure_(procedure), registers_(procedure_), made_(made) {}

  void run() {
    made_.constants_.resize(registers_.constant_bytes + most_overread_bytes);
    made_.frame_bytes_ = whole_lines(registers_.bytes + most_overread_bytes);
    std::size_t last_return = 0;
    for (const ValueId id : procedure_.order) {
      assemble(id);
      if (made_.opcodes_.size() - last_return < most_nested_handlers) continue;
      made_.opcodes_.push_back({.handler = jump, .count = 1});
      last_return = made_.opcodes_.size();
    }
    made_.opcodes_.push_back({stop});
    made_.constants_.resize(registers_.constant_bytes);
  }

 private:
  using Kind = Action::Kind;

  std::uint32_t place_of(ValueId id) const { return id == no_value ? 0 : registers_.places[id]; }

  void assemble(ValueId id) {
    const Action& action = procedure_.actions[id];
    const auto [a, b, c] = action.operands;
    Opcode opcode{nullptr, place_of(id), place_of(a), place_of(b), place_of(c), action.lanes};
    opcode.scale = procedure_.addressings[id].scale;
    opcode.offset = procedure_.addressings[id].offset;
    if (action.kind >= Kind::when) return steer(action, opcode);
    if (action.kind == Kind::constant) return set_words(opcode.to, action.number);
    if (action.kind == Kind::table) {
      const auto& table = made_.tables_.emplace_back(action.list.begin(), action.list.end());
      return set_words(opcode.to, std::bit_cast<std::int64_t>(table.data()));
    }
    opcode.handler = procedure_.picks[id].empty() ? handler_of(id, opcode) : picking(id, opcode);
    if (registers_.is_constant[id]) {
      const std::array alone{opcode, Opcode{stop}};
      opcode.handler(alone.data(), made_.constants_.data());
    } else if (opcode.handler != nullptr) {
      made_.opcodes_.push_back(opcode);
    }
  }

  /// Both, as a `c128` has.
  void set_words(std::uint32_t place, std::int64_t word) {
    const std::array words{word, word};
    std::memcpy(&made_.constants_[place], words.data(), sizeof words);
  }

  /// Null if there is nothing to do.
  Handler handler_of(ValueId id, Opcode& opcode) {
    const Action& action = procedure_.actions[id];
    const auto on_bytes = [&](Handler (*handler)(std::int64_t)) {
      return handler(opcode.count = procedure_.bytes_of(id));
    };
    switch (action.kind) {
      case Kind::parameter:
        return nullptr;
      case Kind::buffer:
        opcode.a = static_cast<std::uint32_t>(made_.frame_bytes_);
        made_.frame_bytes_ += whole_lines(static_cast<std::size_t>(action.number));
        return take_address;
      case Kind::set:
        opcode.to = std::exchange(opcode.a, opcode.b);
        [[fallthrough]];
      case Kind::variable:
      case Kind::get:
        return opcode.to == opcode.a ? nullptr : on_bytes(move_handler);
      case Kind::load:
        return on_bytes(load_handler);
      case Kind::store:
        return on_bytes(store_handler);
      case Kind::prefetch:
        return prefetch_line;
      case Kind::copy_bytes:
        return copy_memory;
      case Kind::splat:
        return splat_handler(size_of(action.dtype));
      case Kind::select:
        return action.number == 1 ? on_bytes(choice_handler) : lanewise_handler(action);
      case Kind::extract:
        opcode.count = static_cast<std::int32_t>(action.number);
        return extract_handler(size_of(action.dtype), procedure_.actions[action.operands[1]].dtype);
      case Kind::bit_mask:
      case Kind::any:
        opcode.count = static_cast<std::int32_t>(action.number);
        [[fallthrough]];
      default:
        return lanewise_handler(action);
    }
  }

  Handler picking(ValueId id, Opcode& opcode) {
    const std::vector<Pick>& picks = procedure_.picks[id];
    const std::size_t unit = longest_unit(picks);
    std::vector<std::uint32_t>& places = made_.picks_.emplace_back();
    for (std::size_t at = 0; at < picks.size(); at += unit) {
      places.push_back(place_of(picks[at].of) + static_cast<std::uint32_t>(picks[at].byte));
    }
    opcode.a = places.front();
    opcode.count = static_cast<std::int32_t>(places.size());
    opcode.data = places.data();
    return (places.size() == 1 ? move_handler : pick_handler)(static_cast<std::int64_t>(unit));
  }

  void steer(const Action& action, Opcode opcode) {
    std::vector<Opcode>& opcodes = made_.opcodes_;
    const auto here = [&] { return static_cast<std::int32_t>(opcodes.size()); };
    opcode.handler = branch_handler(action.kind == Kind::again, action.operands[1] != no_value);
    if (action.kind == Kind::when || action.kind == Kind::repeat) {
      open_.push_back(here());
      if (action.kind == Kind::when) opcodes.push_back(opcode);
      return;
    }
    const std::int32_t opened = open_.back();
    open_.pop_back();
    if (action.kind == Kind::again) {
      opcode.count = opened - here();
      return opcodes.push_back(opcode);
    }
    if (action.kind == Kind::otherwise) {
      open_.push_back(here());
      opcodes.push_back({jump});
    }
    opcodes[opened].count = here() - opened;
  }

  const TidyProcedure procedure_;
  const Registers registers_;
  InterpretedProcedure& made_;
  std::vector<std::int32_t> open_;  ///< the jumps that have yet to land, and the starts of loops
};

InterpretedProcedure::InterpretedProcedure(const Procedure& procedure) {
  Assembler(procedure, *this).run();
}

void InterpretedProcedure::run(
    const std::array<const void*, Procedure::parameters>& parameters) const {
  auto* frame =
      static_cast<std::byte*>(__builtin_alloca_with_align(frame_bytes_, 8 * cache_line_bytes));
  std::ranges::copy(constants_, frame);
  std::memcpy(frame, static_cast<const void*>(parameters.data()), sizeof parameters);
  for (const Opcode* next = opcodes_.data(); next != nullptr;) next = next->handler(next, frame);
}

std::size_t InterpretedProcedure::held_bytes() const {
  std::size_t bytes = std::span(opcodes_).size_bytes() + constants_.size();
  for (const auto& places : picks_) bytes += std::span(places).size_bytes();
  for (const auto& table : tables_) bytes += table.size();
  return bytes;
}

}  // namespace ixjit::cpu
