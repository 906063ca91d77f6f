// `ixjit cache`, other than `warm`.

#include <algorithm>
#include <cstdio>
#include <fmt/format.h>
#include <functional>
#include <ixjit/internal/bundle.hpp>
#include <ixjit/internal/cache.hpp>
#include <ixjit/internal/settings.hpp>
#include <map>

#include "tools/bindings.hpp"
#include "tools/cache_difference.hpp"
#include "tools/cache_listing.hpp"
#include "tools/cache_output.hpp"
#include "tools/commands.hpp"
#include "tools/workload/refuse.hpp"
#include "tools/workload/table.hpp"

namespace ixjit::tools {
namespace {

Json json_of(const CacheEntry& entry) {
  return {{"key", entry.key},
          {"origin", entry.origin},
          {"target", entry.target},
          {"schedule", entry.schedule},
          {"bytes", entry.bytes},
          {"compile_ms", compile_milliseconds(entry)},
          {"last_use", std::chrono::system_clock::to_time_t(entry.last_use)},
          {"damage", entry.damage.empty() ? Json() : Json(entry.damage)}};
}

void sort_entries(std::vector<CacheEntry>& entries, std::string_view by) {
  using Less = bool (*)(const CacheEntry&, const CacheEntry&);
  using Entry = const CacheEntry&;
  const std::map<std::string_view, Less> orders = {
      {"used", [](Entry a, Entry b) { return a.last_use > b.last_use; }},
      {"size", [](Entry a, Entry b) { return a.bytes > b.bytes; }},
      {"time", [](Entry a, Entry b) { return a.compile_time > b.compile_time; }},
      {"key", [](Entry a, Entry b) { return a.key < b.key; }},
      {"target", [](Entry a, Entry b) { return a.target < b.target; }},
      {"expr", [](Entry a, Entry b) { return a.origin < b.origin; }}};
  std::ranges::sort(entries, orders.at(by));
}

std::vector<CacheEntry> entries_of(const CacheRequest& request) {
  if (!request.bundle.empty()) return BundleContents(request.bundle).entries();
  return Cache(request.runtime).entries();
}

CacheEntry sound_entry(const CacheRequest& request, const std::string& key,
                       const std::string& bundle) {
  CacheEntry entry =
      bundle.empty() ? Cache(request.runtime).find(key) : BundleContents(bundle).find(key);
  if (!entry.damage.empty()) refuse("{}: {}", entry.key, entry.damage);
  return entry;
}

void report_removed(const Cache::Removed& removed, const CacheRequest& request) {
  if (request.json) return print_json({{"removed", removed.entries}, {"bytes", removed.bytes}});
  fmt::print("removed {} ({})\n", spell_count(removed.entries, "entry", "entries"),
             spell_bytes(removed.bytes));
}

}  // namespace

void cache_ls_command(const CacheRequest& request) {
  std::vector<CacheEntry> entries = entries_of(request);
  std::erase_if(entries, [&](const CacheEntry& entry) {
    return (!request.target.empty() && entry.target != request.target) ||
           (entry.origin + '\n' + entry.schedule).find(request.match) == std::string::npos;
  });
  sort_entries(entries, request.sort.empty() ? "used" : request.sort);
  if (request.reverse) std::ranges::reverse(entries);
  if (!request.json) return print_listing(entries, /*largest_first=*/request.sort.empty());
  Json array = Json::array();
  for (const CacheEntry& entry : entries) array.push_back(json_of(entry));
  print_json(array);
}

void cache_show_command(const CacheRequest& request) {
  std::string key = request.key;
  std::string bundle = request.bundle;
  if (!bundle.empty() && is_bundle(key)) std::swap(key, bundle);
  const CacheEntry entry = sound_entry(request, key, bundle);
  if (request.json) {
    Json json = json_of(entry);
    json.update({{"spec", entry.spec}, {"source", entry.source}, {"assembly", entry.assembly}});
    return print_json(json);
  }
  const Table facts = {{"key", entry.key},
                       {"expression", entry.origin},
                       {"target", entry.target},
                       {"schedule", entry.schedule},
                       {"size", spell_bytes(entry.bytes)},
                       {"compile", fmt::format("{:.1f} ms", compile_milliseconds(entry))},
                       {"last use", spell_age(entry.last_use)}};
  fmt::print("{}\n# spec\n{}\n# source\n{}\n# assembly\n{}", aligned(facts, 2), entry.spec,
             entry.source, entry.assembly);
}

void cache_diff_command(const CacheRequest& request) {
  const CacheEntry a = sound_entry(request, request.keys.at(0), request.bundle);
  const CacheEntry b = sound_entry(request, request.keys.at(1), request.bundle);
  const KernelDifference difference = difference_of(a, b);
  if (request.json) {
    return print_json({{"kernels", Json::array({json_of(a), json_of(b)})},
                       {"why", difference.why},
                       {"lines", difference.lines}});
  }
  fmt::print("- {:.12}  {}\n+ {:.12}  {}\n\n{}\n", a.key, a.origin, b.key, b.origin,
             difference.why);
  if (!difference.lines.empty()) fmt::print("\n{}\n", fmt::join(difference.lines, "\n"));
}

void cache_rm_command(const CacheRequest& request) {
  report_removed(Cache(request.runtime).remove(request.keys), request);
}

void cache_stats_command(const CacheRequest& request) {
  const Cache cache(request.runtime);
  const std::vector<CacheEntry> entries = cache.entries();
  const std::string why_unused = cache.why_unused();
  const std::uint64_t bytes = cache.bytes();
  std::map<std::string, std::uint64_t> targets;
  for (const CacheEntry& entry : entries) {
    ++targets[entry.target.empty() ? "unreadable" : entry.target];
  }
  if (request.json) {
    return print_json({{"folder", cache.folder()},
                       {"unused", why_unused.empty() ? Json() : Json(why_unused)},
                       {"bytes", bytes},
                       {"bound", cache.bound()},
                       {"entries", entries.size()},
                       {"targets", targets}});
  }
  Table table = {{"folder", cache.folder()}};
  if (!why_unused.empty()) table.push_back({"not used", why_unused});
  table.push_back({"size", spell_bytes(bytes)});
  table.push_back({"bound", spell_bytes(cache.bound())});
  table.push_back({"entries", std::to_string(entries.size())});
  for (const auto& [target, count] : targets) {
    table.push_back({"  " + target, std::to_string(count)});
  }
  fmt::print("{}", aligned(table, 2));
}

void cache_verify_command(const CacheRequest& request) {
  const std::vector<CacheEntry> entries = entries_of(request);
  Json damaged = Json::array();
  for (const CacheEntry& entry : entries) {
    if (entry.damage.empty()) continue;
    damaged.push_back({{"key", entry.key}, {"damage", entry.damage}});
    if (!request.json) fmt::print("{}: {}\n", entry.key, entry.damage);
  }
  if (request.json) {
    print_json({{"entries", entries.size()}, {"damaged", damaged}});
  } else if (damaged.empty()) {
    fmt::print("checked {}; none is damaged\n", spell_count(entries.size(), "entry", "entries"));
  }
  if (damaged.empty()) return;
  std::fflush(stdout);
  refuse("{} damaged, of {}; the next use replaces one, and `ixjit cache prune` removes them",
         spell_count(damaged.size(), "entry is", "entries are"), entries.size());
}

void cache_prune_command(const CacheRequest& request) {
  const Cache cache(request.runtime);
  std::optional<std::uint64_t> bytes;
  std::optional<std::chrono::seconds> age;
  if (cache.bound() != 0) bytes = cache.bound();  // 0 only turns the cache off
  if (request.size) bytes = blaming_usage("--size", [&] { return parse_size(*request.size); });
  if (request.age) age = blaming_usage("--age", [&] { return parse_age(*request.age); });
  report_removed(cache.prune(bytes, age), request);
}

void cache_clear_command(const CacheRequest& request) {
  report_removed(Cache(request.runtime).clear(), request);
}

}  // namespace ixjit::tools
