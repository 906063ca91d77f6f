#include "variants.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <unordered_set>
#include <utility>

namespace ixjit::python {
namespace {

// Each variant's Function bounds its own plans. But when constants and shapes both keep changing,
// as in random crops, those bounds would multiply to gigabytes.
constexpr std::size_t most_table_bytes = std::size_t{32} << 20;

// What a constant keeps alive cannot be told. A miss costs a trace, not a compile.
constexpr std::size_t least_variant_bytes = most_table_bytes / 1024;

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
  std::size_t text_bytes = 0;  ///< of the constants that are strings

  std::size_t weight() const {
    const std::size_t key_bytes = std::span(words).size_bytes() + std::span(constants).size_bytes();
    return std::max(least_variant_bytes,
                    key_bytes + text_bytes + std::span(operands).size_bytes() + bytes());
  }
};

Variants::Variants() { all_tables().insert(this); }

Variants::~Variants() { all_tables().erase(this); }

std::shared_ptr<Variant> Variants::find(const CallKey& key) {
  const std::uint64_t hash = hash_of(key);
  const std::shared_ptr<Entry>* found = entries_.use(hash);
  if (found == nullptr) return nullptr;
  // A constant's `==` may run any code, so the entry is held from here on.
  std::shared_ptr<Entry> entry = *found;
  if (!std::ranges::equal(entry->words, key.words) ||
      !std::ranges::equal(entry->constants, key.constants, &Kept::matches)) {
    return nullptr;
  }
  if (lent_.size() != 1 || lent_[0] != hash) lend(hash, *entry);
  return entry;
}

std::shared_ptr<Variant> Variants::insert(const CallKey& key, Variant variant) {
  auto entry = std::make_shared<Entry>(Entry{std::move(variant),
                                             {key.words.begin(), key.words.end()},
                                             {key.constants.begin(), key.constants.end()}});
  for (const Constant& constant : key.constants) {
    PyObject* object = constant.object.ptr();
    if (PyUnicode_Check(object)) entry->text_bytes += PyUnicode_GET_LENGTH(object);
  }
  const std::uint64_t hash = hash_of(key);
  // Freeing a constant may run any code too, so entries go only once the table is whole again.
  const Entries::Items replaced = entries_.take(hash);
  entries_.add(hash, entry, entry->weight());
  lend(hash, *entry);
  return entry;
}

void Variants::lend(std::uint64_t hash, const Entry& entry) {
  std::erase_if(lent_, [&](std::uint64_t earlier) {
    const std::shared_ptr<Entry>* grown = entries_.peek(earlier);
    if (grown != nullptr) entries_.reweigh(earlier, (*grown)->weight());
    return grown == nullptr || grown->use_count() == 1 || earlier == hash;
  });
  lent_.push_back(hash);
  if (entries_.bytes() > most_table_bytes) entries_.trim(most_table_bytes + entry.weight());
}

void Variants::clear() {
  shortcut.reset();
  entries_.clear();
}

int Variants::traverse(visitproc visit, void* arg) const {
  for (const Entries::Item& item : entries_.items()) {
    for (const Kept& constant : item.value->constants) Py_VISIT(constant.object.ptr());
    if (const int stop = item.value->traverse(visit, arg)) return stop;
  }
  return 0;
}

void Variants::clear_all() {
  Entries::Items dropped;
  for (Variants* table : all_tables()) {
    table->shortcut.reset();
    dropped.splice(dropped.end(), table->entries_.clear());
  }
}

}  // namespace ixjit::python
