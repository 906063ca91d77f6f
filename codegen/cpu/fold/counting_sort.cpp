#include "codegen/cpu/fold/counting_sort.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/move/choice.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Each chunk has a counter for every key, and one thread adds them all up. So a chunk has several
/// elements for each key, and enough to be worth a task.
constexpr std::int64_t elements_per_counter = 4;
constexpr std::int64_t least_sorted_chunk = 16384;

/// Placing an element takes about as long as copying this much.
constexpr std::int64_t bytes_per_placing = 32;

/// The order is written at random places, whose lines are asked for this far ahead.
constexpr std::int64_t placings_ahead = 16;

template <class Word>
class CountingSort {
 public:
  enum Pointers : std::uint8_t { keys_at, counters_at, order_at };

  static void count(const std::int64_t* arguments, const Bases* bases, const Steps* box,
                    BadIndex*) {
    const CountingSort sort(arguments, *bases);
    Word* counters = sort.counters_of(box->begin);
    std::fill_n(counters, sort.key_count_, 0);
    for (std::int64_t step = box->begin; step < box->end; ++step) ++counters[sort.keys_[step]];
  }

  /// Turns each count into the place of the first element that it counted.
  static void add_up(const std::int64_t* arguments, const Bases* bases, const Steps* box,
                     BadIndex*) {
    const CountingSort sort(arguments, *bases);
    const std::int64_t counters = ceil_div(box->end, sort.chunk_) * sort.key_count_;
    Word place = 0;
    for (std::int64_t key = 0; key < sort.key_count_; ++key) {
      for (std::int64_t at = key; at < counters; at += sort.key_count_) {
        place += std::exchange(sort.counters_[at], place);
      }
    }
  }

  static void place(const std::int64_t* arguments, const Bases* bases, const Steps* box,
                    BadIndex*) {
    const CountingSort sort(arguments, *bases);
    Word* places = sort.counters_of(box->begin);
    const auto address_of = [&](Word place) { return sort.order_ + place * sizeof(std::int64_t); };
    for (std::int64_t step = box->begin; step < box->end; ++step) {
      __builtin_prefetch(
          address_of(places[sort.keys_[std::min(step + placings_ahead, box->end - 1)]]), 1);
      std::memcpy(address_of(places[sort.keys_[step]]++), &step, sizeof step);
    }
  }

 private:
  CountingSort(const std::int64_t* arguments, const Bases& bases)
      : keys_(static_cast<const Word*>(PackedArguments::pointer(arguments, bases, keys_at))),
        counters_(static_cast<Word*>(PackedArguments::pointer(arguments, bases, counters_at))),
        order_(static_cast<std::byte*>(PackedArguments::pointer(arguments, bases, order_at))),
        key_count_(arguments[0]),
        chunk_(arguments[1]) {}

  Word* counters_of(std::int64_t step) const { return counters_ + step / chunk_ * key_count_; }

  const Word* keys_;
  Word* counters_;
  std::byte* order_;  ///< a result, which may be at any address
  std::int64_t key_count_;
  std::int64_t chunk_;
};

Pointer store_keys(const Sort& sort, DType word, Kernel& kernel) {
  Statement statement{.code = sort.code,
                      .destination = {kernel.scratch(sort.extent * size_of(word))}};
  statement.value = append(statement.code,
                           {.op = Op::cast, .dtype = word, .operands = {sort.key, no_ref, no_ref}});
  statement.at = append(statement.code, {.strides = {size_of(word)}, .is_address = true});
  const Pointer keys = statement.destination.pointer;
  schedule_move({{nest_around(std::move(statement), {&sort.extent, 1})}}, kernel, Scale::large);
  return keys;
}

template <class Word>
void schedule_in_words(const Sort& sort, Kernel& kernel) {
  constexpr auto word_bytes = static_cast<std::int64_t>(sizeof(Word));
  const Pointer keys = store_keys(sort, opaque_dtype(word_bytes), kernel);
  const Amount least_chunk = greatest(Amount(sort.keys) * elements_per_counter, least_sorted_chunk);
  const Size chunk =
      greatest(least_chunk, ceil_div(Amount(sort.extent), kernel.target().threads)).size();
  // No chunk but a first has fewer elements than counters.
  const Pointer counters = kernel.scratch(
      capped_product(sort.keys + floor_div(sort.extent, elements_per_counter) + 1, word_bytes));
  const Arguments arguments{{keys, counters, sort.order.pointer}, {sort.keys, chunk}};
  const auto add_phase = [&](Precompiled pass, Size block) {
    const Job job{{{sort.extent, block}}, {{0, PackedArguments(arguments), pass}}};
    kernel.phases.push_back({{job}, capped_product(sort.extent, bytes_per_placing)});
  };
  add_phase({CountingSort<Word>::count, "count keys"}, chunk);
  add_phase({CountingSort<Word>::add_up, "add up counts"}, sort.extent);
  add_phase({CountingSort<Word>::place, "place by key"}, chunk);
}

}  // namespace

void schedule_counting_sort(const Sort& sort, Kernel& kernel) {
  const bool is_narrow =
      greatest(sort.extent, sort.keys) <= std::numeric_limits<std::int32_t>::max();
  (is_narrow ? schedule_in_words<std::uint32_t> : schedule_in_words<std::uint64_t>)(sort, kernel);
}

}  // namespace ixjit::cpu
