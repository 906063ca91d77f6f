#include "runtime/call/plan_table.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "runtime/shapes/families.hpp"

namespace ixjit {

/// The entries on a tape whose signatures have one outline, oldest first.
struct Match::Outline {
  std::vector<std::shared_ptr<const Entry>> entries;
  mutable std::atomic<std::size_t> last_used = 0;
};

namespace {

/// For Instances, and for Outlines. Enough for every length of a sequence, if its plans pin.
constexpr std::size_t most_table_bytes = std::size_t{16} << 20;

/// An entry also keeps code loaded, which is mostly shared with others.
constexpr std::size_t least_entry_bytes = std::size_t{4} << 10;

/// An entry that was used within so many bytes is far from eviction, and a warm call leaves it be.
constexpr std::size_t recent_bytes = most_table_bytes / 8;

/// To try them all takes far less than to plan.
constexpr std::size_t most_listed_entries = 64;
constexpr std::size_t most_pinned_bytes = std::size_t{1} << 20;

/// So many shapes can take turns at the cost of one look-up. More than these never stay long enough
/// to turn hot, so shapes that keep changing compile nothing more.
constexpr std::size_t most_visitors = 16;

/// To make an Instance costs several calls. So once those places are taken, one is made for each so
/// much work by Replays: in under one call of 4,000, or in a call that dwarfs the cost.
constexpr std::int64_t work_per_visit = std::int64_t{16} << 20;
constexpr std::int64_t least_work_per_call = std::int64_t{4} << 10;

std::size_t bytes_of(const Entry& entry) {
  const auto* leaf = std::get_if<Leaf>(&entry.content);
  return std::max(least_entry_bytes, sizeof entry + entry.pattern.held_bytes() +
                                         entry.stage.held_bytes() + (leaf ? leaf->note_bytes : 0));
}

std::size_t bytes_of(const Instance& instance) {
  const std::size_t words =
      instance.signature.size() + instance.words.size() + instance.tape_inputs.size();
  return sizeof instance + words * sizeof(std::int64_t);
}

std::shared_ptr<const Instance> instance_of(const Signature& signature,
                                            std::shared_ptr<const Entry> entry,
                                            StageNumbers numbers) {
  auto instance = std::make_shared<Instance>();
  instance->signature.assign(signature.words().begin(), signature.words().end());
  instance->words.assign(numbers.words, numbers.words + entry->stage.word_count());
  instance->tape_inputs.assign(numbers.tape_inputs.begin(), numbers.tape_inputs.end());
  if (const auto* leaf = std::get_if<Leaf>(&entry->content); leaf && leaf->may_be_baked) {
    instance->calls_until_hot = calls_worth_a_compile(entry->stage.traffic(numbers));
  }
  instance->entry = std::move(entry);
  return instance;
}

bool is_for(const Instance& instance, const Signature& signature) {
  return std::ranges::equal(instance.signature, signature.words());
}

}  // namespace

void Match::take(std::shared_ptr<const Instance> instance) {
  entry_ = &instance->entry;
  numbers_ = {instance->words.data(), instance->tape_inputs};
  instance_ = std::move(instance);
}

bool Match::replay(const std::shared_ptr<const Entry>& entry, const Signature& signature) {
  const Replay& replay = entry->stage.replay();
  const std::size_t count = entry->pattern.inputs().size();
  std::int64_t* inputs = room_.data();
  if (const std::size_t words = count + replay.words(); words > room_.size()) {
    large_room_.resize(words);
    inputs = large_room_.data();
  }
  if (!entry->pattern.match(signature, inputs) || !replay.run(inputs, inputs + count)) return false;
  entry_ = &entry;
  numbers_ = {inputs + count, {inputs, count}};
  instance_ = nullptr;
  return true;
}

bool PlanTable::find(const Signature& signature, Match& match) {
  std::shared_ptr<const Instance> instance;
  std::shared_ptr<const Outline> outline;
  {
    const std::lock_guard lock(lock_);
    if (const auto* recent = instances_.peek(signature.hash(), recent_bytes)) {
      instance = *recent;
    } else if (instances_.peek(signature.hash()) == nullptr) {
      if (const auto* listed = outlines_.peek(signature.outline(), recent_bytes)) outline = *listed;
    }
  }
  if (outline) return search(std::move(outline), signature, match);
  if (!instance || !is_for(*instance, signature)) {
    instance = nullptr;
    const ForkDelay delay;
    const std::lock_guard lock(lock_);
    const auto* known = instances_.use(signature.hash());
    if (known != nullptr && is_for(**known, signature)) instance = *known;
    if (const auto* listed = outlines_.use(signature.outline())) outline = *listed;
  }
  if (!instance) return outline && search(std::move(outline), signature, match);
  match.take(std::move(instance));
  return true;
}

bool PlanTable::search(std::shared_ptr<const Outline> outline, const Signature& signature,
                       Match& match) {
  if (!signature.is_valid()) return false;
  const auto& entries = outline->entries;
  const std::size_t last_used = outline->last_used.load(std::memory_order_relaxed);
  if (!match.replay(entries[last_used], signature)) {
    std::size_t at = entries.size();
    do {
      if (at-- == 0) return false;
    } while (at == last_used || !match.replay(entries[at], signature));
    outline->last_used.store(at, std::memory_order_relaxed);
  }
  match.outline_ = std::move(outline);

  // Threads may lose each other's counts, which is cheaper than an atomic sum.
  const auto traffic = static_cast<std::int64_t>(match.entry().stage.traffic(match.numbers()));
  const std::int64_t left = work_until_visit_.load(std::memory_order_relaxed) -
                            std::clamp(traffic, least_work_per_call, work_per_visit);
  work_until_visit_.store(std::max<std::int64_t>(left, 0), std::memory_order_relaxed);
  if (left > 0) return true;

  auto instance = instance_of(signature, match.shared_entry(), match.numbers());
  Instances::Items dropped;
  const ForkDelay delay;
  const std::lock_guard lock(lock_);
  if (instances_.peek(signature.hash()) == nullptr) visit(signature, std::move(instance), dropped);
  weigh();
  return true;
}

/// Adds an Instance that lasts until enough others like it have come.
void PlanTable::visit(const Signature& signature, std::shared_ptr<const Instance> instance,
                      Instances::Items& dropped) {
  visitors_.push_back({signature.hash(), instance});
  const std::size_t bytes = bytes_of(*instance);
  instances_.add(signature.hash(), std::move(instance), bytes);
  if (visitors_.size() < most_visitors) return;
  work_until_visit_.store(work_per_visit, std::memory_order_relaxed);
  if (visitors_.size() == most_visitors) return;
  const Visitor oldest = std::move(visitors_.front());
  visitors_.pop_front();
  const auto* known = instances_.peek(oldest.hash);
  if (known != nullptr && !known->owner_before(oldest.instance) &&
      !oldest.instance.owner_before(*known)) {
    dropped.splice(dropped.end(), instances_.take(oldest.hash));
  }
}

/// Calls may be reading the Outline, so it is replaced by a copy.
void PlanTable::list(const Signature& signature, const std::shared_ptr<const Entry>& entry,
                     Outlines::Items& dropped) {
  auto outline = std::make_shared<Outline>();
  auto& entries = outline->entries;
  dropped = outlines_.take(signature.outline());
  if (!dropped.empty()) entries = dropped.front().value->entries;
  std::size_t bytes = entry->bytes;
  for (const auto& listed : entries) bytes += listed->bytes;
  const auto drop = [&](auto listed) {
    bytes -= (*listed)->bytes;
    entries.erase(listed);
  };
  const auto is_over = [&](std::size_t most_bytes) {
    return !entries.empty() && (entries.size() >= most_listed_entries || bytes > most_bytes);
  };
  // One that pins still has its Instance.
  while (is_over(most_pinned_bytes)) {
    const auto pinning = std::ranges::find(entries, true, &Entry::has_pins);
    if (pinning == entries.end()) break;
    drop(pinning);
  }
  while (is_over(most_table_bytes)) drop(entries.begin());
  outline->last_used = entries.size();
  entries.push_back(entry);
  outlines_.add(signature.outline(), std::move(outline), bytes);
}

bool PlanTable::add(const Signature& signature, const std::shared_ptr<Entry>& entry,
                    std::size_t path_bytes, Match& match) {
  entry->bytes = bytes_of(*entry);
  // A Replay may overflow on the way to numbers that fit. Then its entry serves this one signature.
  const std::shared_ptr<const Entry> added = entry;
  const bool is_general = !entry->pattern.inputs().empty() && match.replay(added, signature);
  std::shared_ptr<const Instance> instance = instance_of(signature, entry, entry->stage.planned());
  match.take(instance);

  Instances::Items dropped;
  Outlines::Items dropped_outlines;
  const ForkDelay delay;
  const std::lock_guard lock(lock_);
  dropped = instances_.take(signature.hash());
  const bool is_new = dropped.empty() || !is_for(*dropped.front().value, signature);
  // Threads that race make the same fixed entry, and what follows either should follow both.
  const Entry* twin = is_new ? nullptr : dropped.front().value->entry.get();
  const bool inherits = twin && twin->pattern.inputs().empty() && entry->pattern.inputs().empty();
  entry->number = inherits ? twin->number : ++entries_made_;

  dropped.splice(dropped.end(), instances_.trim(most_table_bytes + path_bytes));
  if (is_general) {
    list(signature, added, dropped_outlines);
    dropped_outlines.splice(dropped_outlines.end(),
                            outlines_.trim(most_table_bytes + path_bytes + entry->bytes));
  }
  if (is_general && !entry->has_pins) {
    visit(signature, std::move(instance), dropped);
  } else {
    const std::size_t bytes = entry->bytes + bytes_of(*instance);
    instances_.add(signature.hash(), std::move(instance), bytes);
  }
  weigh();
  return is_new;
}

std::string PlanTable::failed_guard(const Signature& signature) {
  std::shared_ptr<const Outline> outline;
  {
    const std::lock_guard lock(lock_);
    if (const auto* listed = outlines_.peek(signature.outline())) outline = *listed;
  }
  if (!outline) return {};
  const std::size_t count = outline->entries.size();
  const std::size_t last_used = outline->last_used;
  std::vector<std::int64_t> inputs(signature.words().size());
  for (std::size_t step = 0; step < count; ++step) {
    const Entry& entry = *outline->entries[(last_used + count - step) % count];
    if (entry.pattern.match(signature, inputs.data())) {
      return entry.stage.replay().failed_guard(inputs.data());
    }
  }
  return {};
}

}  // namespace ixjit
