#include "variants.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <unordered_set>
#include <utility>

namespace ixjit::python {
namespace {

// Enough for a loop over the positions of a sequence; a miss costs a trace, not a compile.
constexpr std::size_t most_variants = 1024;

// Each variant's Function bounds its own plans, at a few kilobytes apiece. But when constants and
// shapes both keep changing, as in random crops, those bounds would multiply to gigabytes.
constexpr std::uint64_t most_plans_of_a_function = 2048;
constexpr std::uint64_t most_plans = 8192;

std::unordered_set<Variants*>& all_tables() {
  static auto& tables = *new std::unordered_set<Variants*>;
  return tables;
}

std::uint64_t hash_of(const CallKey& key) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  for (const std::uint64_t word : key.words) hash = std::rotl((hash ^ word) * golden_ratio, 29);
  return hash;
}

}  // namespace

/// A constant as the table keeps it. One that counts by identity, such as a method's instance, is
/// not kept alive: its address is in the words, and it need only be known to be still there.
struct Kept {
  nb::object object;
  bool weak = false;

  explicit Kept(const Constant& constant) : object(constant.object) {
    if (!constant.by_identity) return;
    if (PyObject* reference = PyWeakref_NewRef(object.ptr(), nullptr)) {
      object = nb::steal(reference);
      weak = true;
    }
    PyErr_Clear();
  }

  bool matches(const Constant& constant) const {
    if (weak) return checked(PyObject_CallNoArgs(object.ptr())).is(constant.object);
    return object.is(constant.object) || (!constant.by_identity && object.equal(constant.object));
  }
};

struct Variants::Entry : Variant {
  std::vector<std::uint64_t> words;
  std::vector<Kept> constants;
  std::uint64_t last_use = 0;
};

Variants::Variants() { all_tables().insert(this); }

Variants::~Variants() { all_tables().erase(this); }

std::shared_ptr<Variant> Variants::find(const CallKey& key) {
  const auto found = by_hash_.find(hash_of(key));
  if (found == by_hash_.end()) return nullptr;
  // A constant's `==` may run any code, so the entry is held from here on.
  std::shared_ptr<Entry> entry = found->second;
  if (!std::ranges::equal(entry->words, key.words) ||
      !std::ranges::equal(entry->constants, key.constants, &Kept::matches)) {
    return nullptr;
  }
  entry->last_use = ++clock_;
  return entry;
}

std::shared_ptr<Variant> Variants::insert(const CallKey& key, Variant variant) {
  auto entry = std::make_shared<Entry>(Entry{std::move(variant),
                                             {key.words.begin(), key.words.end()},
                                             {key.constants.begin(), key.constants.end()},
                                             ++clock_});
  if (by_hash_.size() >= most_variants) trim(most_variants / 2);
  // Freeing a constant may run any code too, so entries go only once the table is whole again.
  const std::shared_ptr<Entry> replaced = std::exchange(by_hash_[hash_of(key)], entry);
  return entry;
}

void Variants::count_trace(Variant& variant) {
  ++variant.traces;
  if (++traces_ % (most_plans / 2) == 0) trim(most_variants);
}

void Variants::trim(std::size_t count) {
  std::vector<std::pair<std::uint64_t, std::shared_ptr<Entry>>> all(by_hash_.begin(),
                                                                    by_hash_.end());
  std::ranges::sort(all, std::greater(), [](const auto& slot) { return slot.second->last_use; });
  std::uint64_t plans = 0;
  for (std::size_t at = 0; at < all.size(); ++at) {
    plans += std::min(all[at].second->traces, most_plans_of_a_function);
    if (at >= count || plans > most_plans) by_hash_.erase(all[at].first);
  }
}

void Variants::clear() {
  shortcut.reset();
  std::exchange(by_hash_, {});
}

int Variants::traverse(visitproc visit, void* arg) const {
  for (const auto& [hash, entry] : by_hash_) {
    for (const Kept& constant : entry->constants) Py_VISIT(constant.object.ptr());
    if (const int stop = entry->traverse(visit, arg)) return stop;
  }
  return 0;
}

void Variants::clear_all() {
  std::vector<decltype(by_hash_)> dropped;
  for (Variants* table : all_tables()) {
    table->shortcut.reset();
    dropped.push_back(std::exchange(table->by_hash_, {}));
  }
}

}  // namespace ixjit::python
