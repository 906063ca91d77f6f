#include "tests/stand_in/traffic.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <span>

namespace stand_in {
namespace {

constexpr std::uintptr_t sector_bytes = 32;
constexpr unsigned banks = 32;
constexpr unsigned bank_bytes = 4;

struct Tally {
  Traffic traffic;
  std::vector<SectorUses> warps;  ///< of the launch that runs
};

Tally& tally() {
  static Tally& only = *new Tally;
  return only;
}

/// The `unit`s of memory that the `nth` access of each of some lanes touches.
std::set<std::uintptr_t> units_of(std::span<const std::vector<Access>> lanes, std::size_t nth,
                                  std::uintptr_t unit) {
  std::set<std::uintptr_t> units;
  for (const std::vector<Access>& lane : lanes) {
    if (nth >= lane.size()) continue;
    const auto first = std::bit_cast<std::uintptr_t>(lane[nth].address);
    for (auto at = first / unit; at * unit < first + lane[nth].bytes; ++at) units.insert(at);
  }
  return units;
}

void count_requests(std::span<const std::vector<Access>> lanes) {
  const std::size_t requests =
      std::ranges::max_element(lanes, {}, &std::vector<Access>::size)->size();
  for (std::size_t nth = 0; nth < requests; ++nth) {
    tally().traffic.sectors_requested +=
        static_cast<double>(units_of(lanes, nth, sector_bytes).size());
  }
}

/// For the `nth` access of each of some lanes that are served together.
int turns_for(std::span<const std::vector<Access>> lanes, std::size_t nth) {
  std::array<int, banks> asked = {};
  for (const std::uintptr_t word : units_of(lanes, nth, bank_bytes)) ++asked[word % banks];
  return std::ranges::max(asked);
}

/// Accesses of 8 bytes are served half a warp at a time, and those of 16 a quarter.
void count_turns(std::span<const std::vector<Access>> lanes) {
  const auto& busiest = *std::ranges::max_element(lanes, {}, &std::vector<Access>::size);
  const unsigned together = warp_lanes * bank_bytes / std::clamp(busiest[0].bytes, bank_bytes, 16U);
  for (std::size_t nth = 0; nth < busiest.size(); ++nth) {
    for (unsigned first = 0; first < warp_lanes; first += together) {
      const int turns = turns_for(lanes.subspan(first, together), nth);
      tally().traffic.bank_turns += turns;
      tally().traffic.least_bank_turns += std::min(turns, 1);
    }
  }
}

}  // namespace

void BlockTraffic::note_global(unsigned thread, const Access& access) {
  global_[{thread / warp_lanes, access.site}][thread % warp_lanes].push_back(access);
  SectorUses& uses = sectors_[thread / warp_lanes];
  const auto first = std::bit_cast<std::uintptr_t>(access.address);
  for (auto at = first; at < first + access.bytes;) {
    const auto end = std::min(first + access.bytes, (at / sector_bytes + 1) * sector_bytes);
    uses[{at / sector_bytes, access.is_store}] |= ~0U >> (sector_bytes - (end - at))
                                                             << at % sector_bytes;
    at = end;
  }
}

void BlockTraffic::note_shared(unsigned thread, const Access& access) {
  shared_[{thread / warp_lanes, access.site}][thread % warp_lanes].push_back(access);
}

void BlockTraffic::finish() {
  for (auto& [warp, uses] : sectors_) tally().warps.push_back(std::move(uses));
  for (const auto& [place, lanes] : global_) count_requests(lanes);
  for (const auto& [place, lanes] : shared_) count_turns(lanes);
  *this = {};
}

void finish_launch_traffic() {
  const std::vector<SectorUses> warps = std::exchange(tally().warps, {});
  SectorUses by_all;
  for (const SectorUses& uses : warps) {
    for (const auto& [sector, bytes] : uses) by_all[sector] |= bytes;
  }
  for (const SectorUses& uses : warps) {
    for (const auto& [sector, bytes] : uses) {
      tally().traffic.sectors_touched += 1;
      tally().traffic.sectors_needed +=
          static_cast<double>(std::popcount(bytes)) / std::popcount(by_all[sector]);
    }
  }
}

Traffic take_traffic() { return std::exchange(tally().traffic, {}); }

}  // namespace stand_in
