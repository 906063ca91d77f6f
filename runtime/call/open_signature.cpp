#include "runtime/call/open_signature.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/runtime_state.hpp"
#include "runtime/shapes/open_type.hpp"
#include "runtime/shapes/record.hpp"

namespace ixjit {
namespace {

constexpr std::uint64_t kin_of_numbers = 0;
constexpr std::uint64_t kin_of_values = 1;

/// The same axis of operands that look alike.
std::uint64_t kin_of(const TensorType& type, std::size_t number) {
  return type.shape.size() << 24 | number << 8 | static_cast<std::size_t>(type.dtype);
}

std::size_t count_of_numbers(const TensorType& type) {
  return type.shape.size() + type.strides.size();
}

Digest narrowed(const Digest& digest, std::initializer_list<std::uint64_t> words) {
  return joined(digest, digest_of(std::span(words)));
}

std::string name_of_out(std::size_t out) { return fmt::format("out{}", out); }

std::string name_of_slot(const Function::State& function, const OpenSignature::Parts& parts,
                         std::size_t slot) {
  for (const std::vector<TensorType>* types : {&parts.inputs, &parts.outs}) {
    for (std::size_t at = 0; at < types->size(); ++at) {
      const TensorType& type = (*types)[at];
      if (slot < count_of_numbers(type)) {
        return name_of_number(types == &parts.inputs ? function.name_of(at) : name_of_out(at),
                              type.shape.size(), slot);
      }
      slot -= count_of_numbers(type);
    }
  }
  if (slot >= parts.numbers) return function.name_of(parts.value_inputs[slot - parts.numbers]);
  return slot < function.number_names.size() ? function.number_names[slot]
                                             : fmt::format("number{}", slot);
}

}  // namespace

OpenSignature::Operands OpenSignature::open_call(const Parts& parts, const Pattern* settled) {
  std::vector<Slot> slots;
  std::size_t place = Signature::first_operand;
  for (const std::vector<TensorType>* types : {&parts.inputs, &parts.outs}) {
    for (const TensorType& type : *types) {
      ++place;
      for (std::size_t number = 0; number < count_of_numbers(type); ++number) {
        slots.push_back({place++, kin_of(type, number)});
      }
    }
  }
  for (std::size_t at = 0; at < parts.numbers; ++at) slots.push_back({place++, kin_of_numbers});
  for (std::size_t at = 0; at < parts.value_inputs.size(); ++at) {
    slots.push_back({parts.first_value + at, kin_of_values});
  }

  kind_ = narrowed(joined(kind_of(parts.inputs), kind_of(parts.outs)),
                   {parts.numbers, parts.value_inputs.size()});
  if (!bakes_) kind_ = joined(kind_, heed_declarations(parts, slots));
  outline_ = {0, signature_.outline()};
  const auto name_of = [&](std::size_t slot) { return name_of_slot(function_, parts, slot); };
  std::vector<bool> varies = choose(kind_, slots, settled, name_of);

  // A fixed extent of an out would pin whatever the result's is made of.
  auto flags = varies.begin();
  for (const TensorType& type : parts.inputs) flags += std::ssize(numbers_of(type));
  const bool outs_vary = settled == nullptr && std::find(varies.begin(), flags, true) != flags;
  for (const TensorType& type : parts.outs) {
    if (outs_vary) std::fill_n(flags, type.shape.size(), true);
    flags += std::ssize(numbers_of(type));
  }
  admit(slots, varies);

  Operands operands;
  flags = varies.begin();
  const auto open_type = [&](const TensorType& type, const std::string& name) {
    const auto first = std::exchange(flags, flags + std::ssize(numbers_of(type)));
    return put_on(tape_, {type, {first, flags}}, name);
  };
  for (const TensorType& type : parts.inputs) {
    operands.inputs.push_back(open_type(type, function_.name_of(operands.inputs.size())));
  }
  for (const TensorType& type : parts.outs) {
    operands.outs.push_back(open_type(type, name_of_out(operands.outs.size())));
  }
  for (auto slot = static_cast<std::size_t>(flags - varies.begin()); slot < slots.size(); ++slot) {
    const std::int64_t value = signature_.words()[slots[slot].place];
    (slots[slot].kin == kin_of_numbers ? operands.numbers : operands.values)
        .push_back(varies[slot] ? tape_.input(value, name_of(slot)) : Size(value));
  }
  return operands;
}

/// Settles the slots of the operands, if the inputs were declared. Gives what tells that
/// declaration from others.
Digest OpenSignature::heed_declarations(const Parts& parts, std::span<Slot> slots) {
  const std::optional<Declarations::Declared> declared =
      function_.runtime->declarations.find(function_.owner, parts.inputs);
  if (!declared) return {};
  is_declared_ = true;
  is_bundled_ = declared->is_bundled;
  is_in_range_ = std::ranges::count(declared->varies, true) > 0;
  std::size_t slot = 0;
  for (const bool varies : declared->varies) slots[slot++].varies = varies;
  for (const TensorType& type : parts.outs) {
    for (std::size_t number = 0; number < count_of_numbers(type); ++number, ++slot) {
      if (!is_in_range_) slots[slot].varies = false;
    }
  }
  // A workload's numbers are constants.
  const std::size_t fixed = is_bundled_ ? parts.numbers : function_.literals.size();
  for (std::size_t at = 0; declared->is_own && at < fixed; ++at) slots[slot++].varies = false;
  return digest_of(RecordWords(declared->varies.begin(), declared->varies.end()));
}

std::vector<Size> OpenSignature::open_answer(std::size_t count, bool is_tally,
                                             const Pattern* settled) {
  // The tape's inputs so far come first, after the number of the Probe.
  std::iota(places_.begin(), places_.end(), 1);
  std::vector<Slot> slots;
  for (std::size_t at = 0; at < count; ++at) {
    slots.push_back({signature_.words().size() - count + at, kin_of_numbers});
  }
  // A count that stays while all else changes is too rare to spend a compile on. A bundle is for
  // every count.
  if (is_tally && (!places_.empty() || is_bundled_)) slots[0].varies = true;

  const std::size_t answer = answers_++;
  outline_ = narrowed(outline_, {count});
  const auto name_of = [&](std::size_t slot) {
    return is_tally ? fmt::format("count{}", answer) : fmt::format("setting{}[{}]", answer, slot);
  };
  std::vector<bool> varies = choose(narrowed(kind_, {answer, count}), slots, settled, name_of);
  admit(slots, varies);
  std::vector<Size> values;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const std::int64_t value = signature_.words()[slots[slot].place];
    values.push_back(varies[slot] ? tape_.input(value, name_of(slot)) : Size(value));
  }
  return values;
}

template <class Name>
std::vector<bool> OpenSignature::choose(const Digest& kind, std::span<const Slot> slots,
                                        const Pattern* settled, const Name& name_of) {
  sighting_.reset();
  openness_ = {};
  broken_guard_.clear();
  std::vector<bool> varies(slots.size());
  if (bakes_) return varies;
  if (settled != nullptr) {
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      varies[slot] = std::ranges::binary_search(settled->inputs(), slots[slot].place);
    }
    return varies;
  }

  Sighting& sighting = sighting_.emplace(Sighting{kind});
  for (const Slot& slot : slots) {
    sighting.values.push_back(slot.varies.has_value() ? 0 : signature_.words()[slot.place]);
    sighting.kin.push_back(slot.kin);
  }
  sighting.restless = function_.runtime->families.restless_kin(function_.family);
  // How many numbers there are mostly follows a rank.
  std::erase_if(sighting.restless, [](std::uint64_t kin) { return kin <= kin_of_values; });
  openness_ = function_.changes->choose(sighting);
  if (const std::optional<Openness::Change>& change = openness_.change) {
    broken_guard_ = fmt::format("{} == {}", name_of(change->number), change->was);
  }
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    varies[slot] = slots[slot].varies.value_or(openness_.varies[slot]);
  }
  return varies;
}

/// Lists the places of those that vary.
void OpenSignature::admit(std::span<const Slot> slots, const std::vector<bool>& varies) {
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    if (varies[slot]) places_.push_back(static_cast<std::uint32_t>(slots[slot].place));
  }
}

bool OpenSignature::is_budgeted() const {
  return !bakes_ && !is_declared_ && (places_.empty() || tape_.has_pins());
}

bool OpenSignature::passes_all() {
  openness_.passes_all =
      is_budgeted() && (openness_.passes_all ||
                        function_.runtime->families.has_baked_enough(function_.family, outline_));
  return openness_.passes_all;
}

bool OpenSignature::may_be_baked() const {
  return function_.runtime->cache->policy() == CompilePolicy::wait && answers_ == 0 &&
         !is_in_range_ && (!places_.empty() || openness_.passes_all);
}

Pattern OpenSignature::close(bool took_new_kernels) {
  if (took_new_kernels && is_budgeted())
    function_.runtime->families.charge(function_.family, outline_);
  if (sighting_) {
    function_.changes->learn(*sighting_, openness_);
    if (!is_declared_) function_.runtime->families.note_lists(function_.family, *sighting_);
  }
  return {signature_, places_};
}

}  // namespace ixjit
