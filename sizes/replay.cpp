#include "sizes/replay.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <optional>

#include "base/fail.hpp"
#include "sizes/floats.hpp"
#include "sizes/tape.hpp"

namespace ixjit {
namespace {

constexpr std::uint32_t no_text = std::numeric_limits<std::uint32_t>::max();

/// The atom that most monomials have, and of those the latest. Sums of the first few inputs, such
/// as where the pieces of a concat start, then share their steps.
Atom commonest_atom(const Polynomial& formula) {
  std::map<Atom, int> counts;
  for (const Monomial& monomial : formula.monomials()) {
    for (const Atom atom : monomial.atoms) ++counts[atom];
  }
  const auto by_count = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return std::ranges::max_element(counts, {}, by_count)->first;
}

bool compares_floats(const Tape& tape, const Polynomial& core) {
  const Atom atom = core.latest_atom();
  const FloatOperator* known = float_operator_of(tape.origin_of(atom).function);
  return known != nullptr && known->compares && core == polynomial_of(atom);
}

std::string guard_text(const Tape& tape, const Polynomial& core, std::int64_t low,
                       std::int64_t high) {
  const std::string formula = tape.spell(core);
  if (compares_floats(tape, core) && (low > 0 || high < 1)) {
    return low > 0 ? formula.substr(1, formula.size() - 2) : "not " + formula;
  }
  if (low == high) return fmt::format("{} == {}", formula, low);
  if (high == std::numeric_limits<std::int64_t>::max())
    return fmt::format("{} >= {}", formula, low);
  if (low == std::numeric_limits<std::int64_t>::min())
    return fmt::format("{} <= {}", formula, high);
  return fmt::format("{} <= {} <= {}", low, formula, high);
}

}  // namespace

/// Gives each formula a word, by Horner's rule, and computes none twice.
class Replay::Builder {
 public:
  Builder(Replay& replay, const Tape& tape) : replay_(replay), tape_(tape) {}

  void guard(const Polynomial& core, Interval interval) {
    interval = interval & Interval::of_i64();
    const auto low = static_cast<std::int64_t>(interval.low);
    const auto high = static_cast<std::int64_t>(interval.high);
    Check check{word_of(core), static_cast<Word>(replay_.guard_texts_.size()), low,
                static_cast<std::uint64_t>(interval.high - interval.low)};
    replay_.guard_texts_.push_back(guard_text(tape_, core, low, high));
    const auto load = std::ranges::find(replay_.loads_, check.word, &Load::to);
    if (load == replay_.loads_.end()) return replay_.checks_.push_back(check);
    check.word = load->check.word;
    load->check = check;
  }

  Word word_of(const Polynomial& formula) {
    if (const auto known = words_.find(formula); known != words_.end()) return known->second;
    const Word word = compute(formula);
    return words_[formula] = word;
  }

 private:
  Word fresh_word(std::int64_t value = 0) {
    replay_.start_.push_back(value);
    return static_cast<Word>(replay_.start_.size() - 1);
  }

  Word step(Size::Pure function, Word a, Word b, Word c) {
    replay_.steps_.push_back({function, fresh_word(), a, b, c});
    return replay_.steps_.back().to;
  }

  Word multiply_add(const Polynomial& a, const Polynomial& b, const Polynomial& c) {
    const Word first = word_of(a);
    const Word second = word_of(b);
    return step(nullptr, first, second, word_of(c));
  }

  Word compute(const Polynomial& formula) {
    if (formula.is_constant()) return fresh_word(formula.constant());
    const auto [scale, core] = formula.scaled_core();
    if (core != formula) return multiply_add(formula.constant(), scale, core);
    const Atom atom = commonest_atom(formula);
    const Polynomial alone = polynomial_of(atom);
    if (formula != alone) {
      const auto [multiple, rest] = formula.divided(alone);
      return multiply_add(rest, multiple, alone);
    }
    const Tape::Origin& origin = tape_.origin_of(atom);
    if (origin.function != nullptr) {
      const Word a = word_of(origin.a);
      return step(origin.function, a, word_of(origin.b), a);
    }
    const Check any{static_cast<Word>(origin.input), no_text, 0, ~std::uint64_t{0}};
    replay_.loads_.push_back({any, fresh_word()});
    return replay_.loads_.back().to;
  }

  Replay& replay_;
  const Tape& tape_;
  std::map<Polynomial, Word> words_;
};

Replay::Replay(Tape& tape, std::span<const Size> outputs) : start_(outputs.size()) {
  Builder builder(*this, tape);
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    if (!outputs[at].varies()) {
      start_[at] = outputs[at].hint();
      continue;
    }
    const Word from = builder.word_of(tape.formula_of(outputs[at]));
    copies_.push_back({static_cast<Word>(at), from});
  }
  const Limits guards = tape.take_guards();
  for (const auto& [core, interval] : guards.by_core()) builder.guard(core, interval);
}

const Replay::Check* Replay::first_failure(const std::int64_t* inputs, std::int64_t* words) const {
  static constexpr Check overflow{0, no_text, 0, 0};
  for (const Load& load : loads_) {
    if (!load.check.passes(inputs[load.check.word])) return &load.check;
  }
  std::ranges::copy(start_, words);
  for (const Load& load : loads_) words[load.to] = inputs[load.check.word];
  for (const Step& step : steps_) {
    std::int64_t value = 0;
    if (step.function != nullptr) {
      value = step.function(words[step.a], words[step.b]);
    } else if (__builtin_mul_overflow(words[step.b], words[step.c], &value) ||
               __builtin_add_overflow(words[step.a], value, &value)) {
      return &overflow;
    }
    words[step.to] = value;
  }
  for (const Check& check : checks_) {
    if (!check.passes(words[check.word])) return &check;
  }
  return nullptr;
}

bool Replay::run(const std::int64_t* inputs, std::int64_t* words) const {
  if (first_failure(inputs, words) != nullptr) return false;
  for (const Copy& copy : copies_) words[copy.to] = words[copy.from];
  return true;
}

std::string Replay::failed_guard(const std::int64_t* inputs) const {
  std::vector<std::int64_t> scratch(words());
  const Check* failed = first_failure(inputs, scratch.data());
  if (failed == nullptr) return {};
  return failed->text == no_text ? "no overflow" : guard_texts_[failed->text];
}

std::size_t Replay::held_bytes() const {
  std::size_t bytes = std::span(start_).size_bytes() + std::span(loads_).size_bytes() +
                      std::span(steps_).size_bytes() + std::span(checks_).size_bytes() +
                      std::span(copies_).size_bytes();
  for (const std::string& text : guard_texts_) bytes += sizeof(std::string) + text.size();
  return bytes;
}

}  // namespace ixjit
