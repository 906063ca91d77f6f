#include "runtime/shapes/changes.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "runtime/shapes/record.hpp"

namespace ixjit {
namespace {

/// Its words: whether it passes all; `since`; then the three fields of each precedent.
constexpr std::string_view changes_format = "changes 1";

/// A kind that is forgotten comes back from disk, or costs its few compiles again.
constexpr std::size_t most_kinds_bytes = std::size_t{4} << 20;

/// More than the plans that are made before the numbers settle.
constexpr std::size_t most_precedents = 32;

std::uint64_t hash_of(const Sighting& sighting) {
  return digest_of(RecordWords(sighting.values.begin(), sighting.values.end())).low;
}

}  // namespace

Openness Changes::choose(const Sighting& sighting) {
  const std::lock_guard lock(mutex_);
  const Kind& kind = kind_of(sighting);
  const auto precedent = std::ranges::find(kind.precedents, hash_of(sighting), &Precedent::hash);
  const bool has_precedent = precedent != kind.precedents.end();
  const std::uint64_t generation = has_precedent ? precedent->generation : kind.generation;
  Openness chosen{.varies = {},
                  .passes_all = has_precedent ? precedent->passes_all : kind.passes_all};
  for (const std::uint64_t since : kind.since) {
    chosen.varies.push_back(since != 0 && since <= generation);
  }
  if (has_precedent) return chosen;
  for (std::size_t at = 0; at < chosen.varies.size() && kind.first.empty(); ++at) {
    if (std::ranges::count(sighting.restless, sighting.kin[at]) > 0) chosen.varies[at] = true;
  }

  std::unordered_map<std::uint64_t, std::size_t> changed_by_kin;
  for (std::size_t at = 0; at < kind.first.size(); ++at) {
    if (chosen.varies[at] || sighting.values[at] == kind.first[at]) continue;
    chosen.varies[at] = true;
    ++changed_by_kin[sighting.kin[at]];
    if (!chosen.change) chosen.change = {at, kind.first[at]};
  }
  // Numbers that start to change one by one must not cost a compile each.
  const std::size_t telling = kind.generation == 0 ? 2 : 1;
  for (std::size_t at = 0; at < kind.first.size() && chosen.change; ++at) {
    if (changed_by_kin[sighting.kin[at]] >= telling) chosen.varies[at] = true;
  }
  return chosen;
}

void Changes::learn(const Sighting& sighting, const Openness& chosen) {
  const std::lock_guard lock(mutex_);
  Kind& kind = kind_of(sighting);
  if (kind.first.empty()) kind.first = sighting.values;
  bool widens = false;
  for (std::size_t at = 0; at < kind.since.size(); ++at) {
    if (!chosen.varies[at] || kind.since[at] != 0) continue;
    kind.since[at] = kind.generation + 1;
    widens = true;
  }
  if (widens) ++kind.generation;
  const bool is_news = widens || (chosen.passes_all && !kind.passes_all && kind.generation > 0);
  kind.passes_all |= chosen.passes_all && kind.generation > 0;

  const std::uint64_t hash = hash_of(sighting);
  if (kind.precedents.size() < most_precedents &&
      std::ranges::count(kind.precedents, hash, &Precedent::hash) == 0) {
    kind.precedents.push_back({hash, kind.generation, chosen.passes_all});
  }
  if (is_news && identity_) store(kind);
}

Changes::Kind& Changes::kind_of(const Sighting& sighting) {
  const std::size_t count = sighting.values.size();
  Kind* known = kinds_.use(sighting.kind.low);
  if (known != nullptr && known->key == sighting.kind) return *known;
  Kind kind{.key = sighting.kind, .since = std::vector<std::uint64_t>(count)};
  if (identity_) load(kind);
  kinds_.trim(most_kinds_bytes);
  kinds_.add(sighting.kind.low, std::move(kind),
             most_precedents * sizeof(Precedent) + 2 * count * sizeof(std::uint64_t));
  return *kinds_.use(sighting.kind.low);
}

void Changes::load(Kind& kind) const {
  const RecordWords words = load_record(folder_, changes_format, joined(*identity_, kind.key));
  std::size_t at = 1 + kind.since.size();
  if (words.size() < at) return;
  kind.passes_all = words[0] != 0;
  std::copy_n(words.begin() + 1, kind.since.size(), kind.since.begin());
  for (const std::uint64_t since : kind.since) kind.generation = std::max(kind.generation, since);
  for (; at + 3 <= words.size() && kind.precedents.size() < most_precedents; at += 3) {
    kind.precedents.push_back({words[at], words[at + 1], words[at + 2] != 0});
  }
}

void Changes::store(const Kind& kind) const {
  RecordWords words{kind.passes_all ? 1U : 0U};
  words.insert(words.end(), kind.since.begin(), kind.since.end());
  for (const auto& [hash, generation, passes_all] : kind.precedents) {
    words.insert(words.end(), {hash, generation, passes_all ? 1U : 0U});
  }
  store_record(folder_, changes_format, joined(*identity_, kind.key), words);
}

}  // namespace ixjit
