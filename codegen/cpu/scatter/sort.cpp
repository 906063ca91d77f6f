#include "codegen/cpu/scatter/sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"

namespace ixjit::cpu {
namespace {

/// The counters of either pass, on the stack, stay well inside an L1 cache.
constexpr std::int64_t most_bucket_bits = 10;
constexpr std::int64_t most_digit_bits = 12;

/// A chunk is worth a task, and gives each bucket some whole lines of entries.
constexpr std::int64_t least_chunk = 4096;
constexpr std::int64_t least_entries_per_bucket = 64;

/// Counting and moving an entry takes about as long as copying this much.
constexpr std::int64_t bytes_per_entry = 32;

std::int64_t bits_for(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

/// Up to `most` of the bits that tell `count` things apart, as each call works them out.
Size bits_for(Size count, Size most) {
  const auto bits = [](std::int64_t things, std::int64_t) {
    return bits_for(std::max<std::int64_t>(things, 1));
  };
  return least(greatest(applied(bits, count), 0), most);
}

enum Slot : std::uint8_t { keys_slot, dealt_slot, starts_slot, grouped_slot };

template <class Word>
struct ListedUpdate {
  Word key;
  Word number;

  friend bool operator<(ListedUpdate a, ListedUpdate b) {
    return std::tie(a.key, a.number) < std::tie(b.key, b.number);
  }
};

// A processor that does not guess whether a load meets an earlier store, as many virtual machines
// do not, makes it wait for that store's address. So both halves of a counting sort take entries a
// few at a time, and load all that leads to their addresses before they store.
constexpr int entries_at_once = 8;

template <class Step>
void in_steps(std::int64_t begin, std::int64_t end, const Step& step) {
  for (; begin + entries_at_once <= end; begin += entries_at_once) {
    step(begin, std::make_index_sequence<entries_at_once>());
  }
  for (; begin < end; ++begin) step(begin, std::make_index_sequence<1>());
}

template <class Counter, class EntryAt, class DigitOf>
void count_digits(std::int64_t begin, std::int64_t end, EntryAt entry_at, DigitOf digit_of,
                  Counter* counts) {
  in_steps(begin, end, [=]<std::size_t... k>(std::int64_t first, std::index_sequence<k...>) {
    const std::array digits{digit_of(entry_at(first + std::int64_t{k}).key)...};
    (++counts[digits[k]], ...);
  });
}

template <class Counter, class EntryAt, class DigitOf, class Update>
void place_by_digit(std::int64_t begin, std::int64_t end, EntryAt entry_at, DigitOf digit_of,
                    Counter* next, Update* placed) {
  in_steps(begin, end, [=]<std::size_t... k>(std::int64_t first, std::index_sequence<k...>) {
    const std::array digits{digit_of(entry_at(first + std::int64_t{k}).key)...};
    const std::array places{next[digits[k]]++...};
    ((placed[places[k]] = entry_at(first + std::int64_t{k})), ...);
  });
}

/// Takes the lines into this core's cache in order, which is quicker than by scattered stores.
template <class Update>
void claim(Update* entries, std::int64_t count) {
  std::memset(entries, 0, static_cast<std::size_t>(count) * sizeof(Update));
}

Arguments arguments_of(const Listing& listing, Size padding, std::vector<Pointer> slots) {
  return {std::move(slots),
          {listing.updates, listing.keys, listing.run_bits, listing.bucket_bits, listing.chunk,
           padding}};
}

/// Reads what `arguments_of` wrote.
template <class Word>
class Sorter {
 public:
  using Update = ListedUpdate<Word>;

  Sorter(const std::int64_t* arguments, const Bases& bases)
      : listing_{arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]},
        padding_(arguments[5]),
        arguments_(arguments),
        bases_(bases) {}

  void deal(std::int64_t chunk) const {
    const std::int64_t first = chunk * listing_.chunk;
    const std::int64_t end = std::min(first + listing_.chunk, listing_.updates);
    const Word* keys = memory<Word>(keys_slot);
    Update* dealt = memory<Update>(dealt_slot) + first;

    // Higher bits are mixed in, so that keys at a power-of-two stride spread out too.
    const auto bucket_of = [skipped = static_cast<Word>(listing_.keys), run = listing_.run_bits,
                            bits = listing_.bucket_bits,
                            buckets = static_cast<Word>(listing_.buckets())](Word key) {
      const Word number = key >> run;
      return key == skipped ? buckets : (number + (number >> bits)) & (buckets - 1);
    };
    // NOLINTNEXTLINE(*-member-init): only the part that is used is cleared
    std::array<std::uint32_t, (1U << most_bucket_bits) + 1> next;
    const auto used = next.begin() + listing_.buckets() + 1;
    std::fill(next.begin(), used, 0);
    const auto entry_at = [keys](std::int64_t k) { return Update{keys[k], static_cast<Word>(k)}; };
    count_digits(first, end, entry_at, bucket_of, next.data());
    std::exclusive_scan(next.begin(), used, next.begin(), std::uint32_t{0});
    std::copy(next.begin(), used, starts_of(chunk));
    claim(dealt, end - first);
    place_by_digit(first, end, entry_at, bucket_of, next.data(), dealt);
  }

  /// A counting sort on the key's bits that the bucket leaves open, or on the highest of them.
  void group(std::int64_t bucket) const {
    std::int64_t before = 0;
    std::int64_t size = 0;
    for (std::int64_t chunk = 0; chunk < listing_.chunks(); ++chunk) {
      const std::uint32_t* starts = starts_of(chunk) + bucket;
      before += starts[0];
      size += starts[1] - starts[0];
      // The parts are too short for the processor to follow them by itself.
      const Update* part = memory<Update>(dealt_slot) + chunk * listing_.chunk + starts[0];
      const std::int64_t asked =
          std::min<std::int64_t>(starts[1] - starts[0], least_entries_per_bucket);
      for (std::int64_t k = 0; k < asked; k += entries_at_once) __builtin_prefetch(part + k);
    }
    Update* const all = memory<Update>(grouped_slot);
    Update* const grouped = all + before;
    if (bucket + 1 == listing_.buckets()) {
      const Update skipped{static_cast<Word>(listing_.keys), 0};
      std::fill(grouped + size, all + listing_.updates + padding_, skipped);
    }

    const std::int64_t open_bits = bits_for(listing_.keys) - listing_.bucket_bits;
    const std::int64_t digit_bits = std::min({open_bits, bits_for(size + 1) + 1, most_digit_bits});
    const auto digit_of = [in_run = static_cast<Word>((Word{1} << listing_.run_bits) - 1),
                           bits = listing_.bucket_bits,
                           dropped = open_bits - digit_bits](Word key) {
      return (((key >> bits) & ~in_run) | (key & in_run)) >> dropped;
    };
    std::array<Word, 1U << most_digit_bits> next;  // NOLINT(*-member-init): as above
    const auto used = next.begin() + (std::int64_t{1} << digit_bits);
    std::fill(next.begin(), used, 0);
    const auto entry_at = [dealt = memory<Update>(dealt_slot)](std::int64_t k) { return dealt[k]; };
    for_each_part(bucket, [&](std::int64_t begin, std::int64_t end) {
      count_digits(begin, end, entry_at, digit_of, next.data());
    });
    std::exclusive_scan(next.begin(), used, next.begin(), Word{0});
    claim(grouped, size);
    for_each_part(bucket, [&](std::int64_t begin, std::int64_t end) {
      place_by_digit(begin, end, entry_at, digit_of, next.data(), grouped);
    });
    if (digit_bits == open_bits) return;

    // Keys that share a digit are few, or mostly equal, so most digits are in order already.
    for (std::int64_t k = 1; k < size; ++k) {
      if (grouped[k - 1].key <= grouped[k].key) continue;
      const Word digit = digit_of(grouped[k].key);
      k = static_cast<std::int64_t>(next[digit]);
      std::sort(grouped + (digit == 0 ? 0 : next[digit - 1]), grouped + k);
    }
  }

 private:
  template <class T>
  T* memory(Slot slot) const {
    return static_cast<T*>(PackedArguments::pointer(arguments_, bases_, slot));
  }

  std::uint32_t* starts_of(std::int64_t chunk) const {
    return memory<std::uint32_t>(starts_slot) + chunk * (listing_.buckets() + 1);
  }

  /// Calls `visit(begin, end)` for the bucket's entries in each chunk.
  template <class Visit>
  void for_each_part(std::int64_t bucket, const Visit& visit) const {
    const std::uint32_t* starts = starts_of(0) + bucket;
    for (std::int64_t first = 0; first < listing_.updates; first += listing_.chunk) {
      visit(first + starts[0], first + starts[1]);
      starts += listing_.buckets() + 1;
    }
  }

  /// A Listing, as it is in this call.
  struct Numbers {
    std::int64_t updates, keys, run_bits, bucket_bits, chunk;

    std::int64_t buckets() const { return std::int64_t{1} << bucket_bits; }
    std::int64_t chunks() const { return ceil_div(updates, chunk); }
  };

  Numbers listing_;
  std::int64_t padding_;
  const std::int64_t* arguments_;
  const Bases& bases_;
};

template <class Word>
void deal_chunk(const std::int64_t* arguments, const Bases* bases, const Steps* box, BadIndex*) {
  Sorter<Word>(arguments, *bases).deal(box->begin);
}

template <class Word>
void group_bucket(const std::int64_t* arguments, const Bases* bases, const Steps* box, BadIndex*) {
  Sorter<Word>(arguments, *bases).group(box->begin);
}

void add_sorting_phase(const Listing& listing, Size tasks, const Arguments& arguments,
                       Precompiled pass, Kernel& kernel) {
  const Job job{{{tasks}}, {{0, PackedArguments(arguments), pass}}};
  kernel.phases.push_back({{job}, listing.updates * bytes_per_entry});
}

}  // namespace

DType Listing::word() const {
  constexpr std::int64_t most = std::numeric_limits<std::uint32_t>::max();
  return updates <= most && keys <= most ? DType::u32 : DType::u64;
}

Size Listing::buckets() const {
  const auto power = [](std::int64_t bits, std::int64_t) { return std::int64_t{1} << (bits & 31); };
  return least(greatest(applied(power, bucket_bits), 1), 1 << most_bucket_bits);
}

Listing choose_listing(Size updates, Size keys, Size buckets, Size run) {
  Listing listing{updates, keys};
  const Size key_bits = bits_for(keys, std::numeric_limits<std::uint64_t>::digits);
  listing.bucket_bits = bits_for(buckets, least(key_bits, most_bucket_bits));
  listing.run_bits = bits_for(run, key_bits - listing.bucket_bits);
  listing.chunk = greatest(least_chunk, least_entries_per_bucket * listing.buckets());
  return listing;
}

Dealt schedule_dealing(const Listing& listing, Pointer keys, Kernel& kernel) {
  const Pointer entries = kernel.scratch(listing.updates * 2 * size_of(listing.word()));
  const Pointer starts =
      kernel.scratch(listing.chunks() * (listing.buckets() + 1) * size_of(DType::u32));
  const Entry deal =
      listing.word() == DType::u32 ? deal_chunk<std::uint32_t> : deal_chunk<std::uint64_t>;
  add_sorting_phase(listing, listing.chunks(), arguments_of(listing, 0, {keys, entries, starts}),
                    {deal, "deal keys out to buckets"}, kernel);
  return {entries, starts};
}

Pointer schedule_grouping(const Listing& listing, const Dealt& dealt, Size padding,
                          Kernel& kernel) {
  const Pointer grouped = kernel.scratch((listing.updates + padding) * 2 * size_of(listing.word()));
  const Entry group =
      listing.word() == DType::u32 ? group_bucket<std::uint32_t> : group_bucket<std::uint64_t>;
  add_sorting_phase(listing, listing.buckets(),
                    arguments_of(listing, padding, {{}, dealt.entries, dealt.starts, grouped}),
                    {group, "sort each bucket"}, kernel);
  return grouped;
}

}  // namespace ixjit::cpu
