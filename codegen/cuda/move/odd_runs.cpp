#include <algorithm>
#include <fmt/format.h>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/launch.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/move/piece.hpp"

namespace ixjit::cuda {
namespace {

/// Most of a shorter run would be its two ends, which are stored an element at a time.
constexpr std::int64_t shortest_odd_run = 16;

/// A word of a run, which may reach past either end of it.
struct OddWord {
  Text run;    ///< the address of the run's first element
  Text first;  ///< the word's first step in the run, wrapped around if it lies before that
  Text exists;
};

std::int64_t element_bytes(const OddRuns& odd) {
  return size_of(odd.tile.code[odd.store.place].dtype);
}

/// Also adds an origin for each lane. One outside the run repeats its first step, in vain.
OddWord find_word(Source& source, const OddRuns& odd, const Text& number,
                  std::vector<Coordinates>& origins) {
  const Text exists = source.let("bool", fmt::format("{} < words", number));
  Coordinates outer = odd.words.coordinates(source, fmt::format("{} ? {} : 0", exists, number));
  const Text in_run = outer.back();
  outer.pop_back();

  const Text run =
      source.let("char*", Evaluation(source, odd.tile, {outer}).address(odd.store.place));
  const std::string_view type = odd.run.step_type();
  const Text first =
      source.let(type, fmt::format("{0}({1}) * {2} - u32(u64({3})) / {4} % {2}", type, in_run,
                                   odd.lanes(), run, element_bytes(odd)));
  for (std::int64_t lane = 0; lane < odd.lanes(); ++lane) {
    const Coordinates inner =
        odd.run.coordinates(source, fmt::format("{0} + {1} < length ? {0} + {1} : 0", first, lane));
    Coordinates& origin = origins.emplace_back(outer);
    origin.insert(origin.end(), inner.begin(), inner.end());
  }
  return {run, first, exists};
}

void store_odd_word(Source& source, const OddRuns& odd, const OddWord& word,
                    std::span<const Text> values) {
  const std::string_view type = type_of(odd.tile.code[odd.store.place].dtype);
  const std::int64_t size = element_bytes(odd);
  source.line("if (!{}) return;", word.exists);
  Text is_whole = fmt::format("{} <= length - {}", word.first, odd.lanes());
  if (odd.may_be_short) is_whole += fmt::format(" && length >= {}", odd.lanes());
  source.when(is_whole, [&] {
    source.line("store<Pack<{}, {}>, {}>({} + u64({}) * {}, {{{{{}}}}});", type, odd.lanes(),
                narrow_word, word.run, word.first, size, fmt::join(values, ", "));
  });
  source.scope("else", [&] {
    for (std::size_t lane = 0; lane < values.size(); ++lane) {
      source.line("if ({0} + {1} < length) store<{2}, {3}>({4} + u64({0} + {1}) * {3}, {5});",
                  word.first, lane, type, size, word.run, values[lane]);
    }
  });
}

}  // namespace

std::optional<OddRuns> choose_odd_runs(const Body& body, const Runs& runs, Premises& premises) {
  const Body::Store& store = body.stores.front();
  if (runs.lanes() > 1 || runs.in_flight < narrow_steps_in_flight || body.stores.size() > 1 ||
      body.shared_loops < body.extents.size()) {
    return std::nullopt;
  }
  const Instruction& place = body.code[store.place];
  const std::int64_t size = size_of(place.dtype);
  // A lane that repeats a step would read what another thread writes.
  const bool is_in_place = std::ranges::any_of(body.code, [&](const Instruction& load) {
    return load.op == Op::load && &load != &place &&
           load.address.pointer.same_tensor(place.address.pointer);
  });
  if (is_in_place || runs.tile.accesses[store.place].alignment < size) return std::nullopt;

  const std::vector<Number>& strides = address_of(body.code, place).strides;
  Extents outer = body.extents;
  Size length = 1;
  for (; !outer.empty() && surely_equal(strides[outer.size() - 1], length * size);
       outer.pop_back()) {
    length *= outer.back();
  }
  if (is_below(length, shortest_odd_run)) return std::nullopt;
  const Box run(std::span(body.extents).subspan(outer.size()), premises.narrowing);
  const std::int64_t lanes = narrow_word / size;
  outer.push_back(ceil_div(length + lanes - 1, lanes));
  return OddRuns{runs.tile, store, Box(outer, premises.narrowing), run, length.varies()};
}

std::int64_t OddRuns::lanes() const { return narrow_word / element_bytes(*this); }

Size OddRuns::blocks() const {
  const std::int64_t words_a_block = block_threads * narrow_steps_in_flight / lanes();
  return per_call::only_if(run.steps(), per_call::divide_up(words.steps(), words_a_block));
}

std::string OddRuns::to_string() const {
  return fmt::format("{} of {}, over {} words of {} steps", name(), run.to_string(),
                     words.to_string(), lanes());
}

void OddRuns::describe(Spec& spec) {
  spec.fix(store.value, store.place, may_be_short);
  words.describe(spec);
  run.describe(spec);
  tile.describe(spec);
}

void OddRuns::emit(Source& source) const {
  const std::string_view type = words.step_type();
  source.name(type, "words", words.steps());
  source.name(run.step_type(), "length", run.steps());
  const std::int64_t in_flight = narrow_steps_in_flight / lanes();
  std::vector<OddWord> found;
  std::vector<Coordinates> origins;
  for (std::int64_t ahead = 0; ahead < in_flight; ++ahead) {
    const Text number = source.let(type, fmt::format("({}(block) * {} + {}) * {} + threadIdx.x",
                                                     type, in_flight, ahead, block_threads));
    found.push_back(find_word(source, *this, number, origins));
  }
  const std::vector<Text> values = Evaluation(source, tile, std::move(origins)).values(store.value);
  const auto count = static_cast<std::size_t>(lanes());
  for (std::size_t k = 0; k < found.size(); ++k) {
    store_odd_word(source, *this, found[k], std::span(values).subspan(k * count, count));
  }
}

}  // namespace ixjit::cuda
