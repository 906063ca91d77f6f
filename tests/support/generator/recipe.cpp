#include "tests/support/generator/recipe.hpp"

#include <algorithm>
#include <cctype>

namespace support {
namespace {

using reference::Wide;

/// A term that no step suits after this many tries is given up.
constexpr int most_attempts = 12;

/// Tries `write` until it suits, forgetting what each failure added to the draft.
template <class Write>
auto until_fit(Draft& draft, const Write& write) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const Ledger before = draft.ledger;
    try {
      return write();
    } catch (const Unfit&) {
      draft.ledger = before;
    }
  }
  throw Unfit{};
}

Term extend(Draft& draft, const Recipe& recipe, Term term, Int operations) {
  for (; operations > 0; --operations) {
    term = until_fit(draft, [&] {
      const std::size_t known_lookups = draft.ledger.lookups.size();
      Term next = draft.random.pick(draft.random.pick(recipe.families))(draft, term);
      // Emptiness spreads down a chain and hides what came before, so most of it is turned away.
      require(next.size() > 0 || term.size() == 0 || draft.random.one_in(4));
      if (next.size() == 0) draft.ledger.lookups.resize(known_lookups);
      return next;
    });
  }
  return term;
}

/// Puts a few bad values in one index operand. The error must name the first of them.
Refusal spoil_an_index(Draft& draft) {
  Random& random = draft.random;
  require(!draft.ledger.lookups.empty());
  const auto [operand, extents] = random.pick(draft.ledger.lookups);
  Array& index = draft.ledger.operands[operand].value;
  require(index.size() > 0);
  const auto extent_at = [all = extents](Int position) { return all[position % all.size()]; };
  Int first = index.size();
  for (Int count = random.between(1, 3); count > 0; --count) {
    const Int position = random.one_in(3) ? index.size() - 1 : random.below(index.size());
    const Int extent = extent_at(position);
    const Wide bad =
        random.pick<Wide>({extent, -extent - 1, extent + 1000, Wide{1} << 32,
                           reference::lowest(index.dtype), reference::highest(index.dtype)});
    require(bad >= extent || bad < -extent);
    require(bad >= reference::lowest(index.dtype) && bad <= reference::highest(index.dtype));
    index.set_integer(position, bad);
    first = std::min(first, position);
  }
  Refusal refusal{ixjit::ErrorKind::index, {spell(index, first), std::to_string(extent_at(first))}};
  const Shape at = reference::coordinates_of(index.shape, first);
  if (!at.empty()) refusal.cpu_mentions.push_back(spell(at));
  return refusal;
}

/// Replaces one integer of the text with a neighbour or an extreme.
void miswrite(std::string& text, Random& random) {
  std::vector<std::size_t> starts;
  for (std::size_t k = 1; k < text.size(); ++k) {
    const bool begins = std::string_view(" [(=:-").find(text[k - 1]) != std::string_view::npos;
    if (begins && std::isdigit(text[k]) != 0) starts.push_back(k);
  }
  require(!starts.empty());
  const std::size_t start = random.pick(starts);
  text.replace(
      start, text.find_first_not_of("0123456789", start) - start,
      random.pick({"0", "1", "2", "5", "-1", "-7", "301", "4611686018427387904",
                   "9223372036854775807", "-9223372036854775808", "18446744073709551616"}));
}

Trial write_trial(const Recipe& recipe, Random& random) {
  const DType dtype = recipe.dtypes.empty() ? draw_dtype(random) : random.pick(recipe.dtypes);
  Shape shape = recipe.large ? draw_large_shape(random, dtype) : draw_shape(random, dtype);
  for (Int& extent : shape) extent = random.extent(extent);
  const Int elements = reference::count_of(shape);
  require(recipe.large || recipe.finishes.empty() || elements < 8'000 ||
          !reference::is_inexact(dtype));
  Draft draft(random, {.most_elements = std::max<Int>((recipe.large ? 2 : 3) * elements, 6'000),
                       .flavour = random.pick(recipe.flavours),
                       .settings_in_tensors = recipe.settings_in_tensors,
                       .differentiable = recipe.differentiable,
                       .any_grouping = recipe.any_grouping});
  const Int fewest =
      recipe.finishes.empty() && !recipe.branches ? std::min<Int>(recipe.most_operations, 2) : 0;
  const Term term = extend(draft, recipe, draft.fresh(dtype, shape),
                           random.between(fewest, recipe.most_operations));

  Trial trial{.destination = term.destination};
  Ending ending{term.text, {term.value}};
  if (!recipe.finishes.empty()) {
    ending = until_fit(draft, [&] { return random.pick(recipe.finishes)(draft, term); });
    trial.destination = {};
  } else if (recipe.branches) {
    std::vector<Term> branches;
    ending.results.clear();
    for (Int count = random.between(2, 3); count > 0; --count) {
      branches.push_back(extend(draft, recipe, term, random.between(0, 2)));
      ending.results.push_back(branches.back().value);
    }
    ending.text = list_of(branches);
    trial.destination = branches[0].destination;
  }
  if (recipe.bad_index) trial.refusal = spoil_an_index(draft);
  if (recipe.miswritten) miswrite(ending.text, random);
  trial.expression = std::move(ending.text);
  trial.expected = std::move(ending.results);
  trial.operands = std::move(draft.ledger.operands);
  trial.match = draft.ledger.match;
  trial.reads_data = draft.ledger.reads_data;
  return trial;
}

}  // namespace

Trial draw_trial(const Recipe& recipe, Random& random) {
  while (true) {
    try {
      return write_trial(recipe, random);
    } catch (const Unfit&) {
      continue;
    }
  }
}

}  // namespace support
