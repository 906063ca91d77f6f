#include "jit/kernel_log.hpp"

#include <algorithm>
#include <cstdio>
#include <fmt/core.h>
#include <iterator>
#include <tuple>
#include <utility>
#include <vector>

namespace ixjit {
namespace {

// The log compares each new kernel with all that it remembers, so these bound its cost.
constexpr std::size_t most_remembered = 128;
constexpr std::size_t most_spec_bytes = 8192;

/// Enough to be unique, and for `ixjit cache show`.
std::string short_key(const Digest& key) { return to_string(key).substr(0, 12); }

/// Without the spaces at either end of each.
std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    text.remove_prefix(std::min(text.find_first_not_of(" \n"), text.size()));
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!line.empty()) lines.push_back(line);
    text.remove_prefix(line.size());
  }
  return lines;
}

/// The lines that one has and the other lacks.
std::size_t lines_apart(std::string_view a, std::string_view b) {
  std::vector<std::string_view> ours = lines_of(a);
  std::vector<std::string_view> theirs = lines_of(b);
  std::ranges::sort(ours);
  std::ranges::sort(theirs);
  std::vector<std::string_view> apart;
  std::ranges::set_symmetric_difference(ours, theirs, std::back_inserter(apart));
  return apart.size();
}

std::string first_difference(std::string_view spec, std::string_view nearest) {
  const std::vector<std::string_view> ours = lines_of(spec);
  const std::vector<std::string_view> theirs = lines_of(nearest);
  const auto [our, their] = std::ranges::mismatch(ours, theirs);
  if (our == ours.end() && their == theirs.end()) {
    return "the compiler, or a detail of the schedule";
  }
  return fmt::format("'{:.120}', where that has '{:.120}'", our == ours.end() ? "" : *our,
                     their == theirs.end() ? "" : *their);
}

}  // namespace

void log_line(const std::string& text) {
  std::fputs(fmt::format("ixjit: {}\n", text).c_str(), stderr);
}

KernelLog::Known KernelLog::known_of(const StoredKernel& kernel) {
  const KernelNotes& notes = kernel.compiled.notes;
  return {kernel.key, kernel.target, notes.origin, notes.spec.substr(0, most_spec_bytes)};
}

void KernelLog::remember(Known known) {
  recent_.push_front(std::move(known));
  if (recent_.size() > most_remembered) recent_.pop_back();
}

void KernelLog::recall_folder() {
  if (std::exchange(recalled_, true) || !folder_.why_unused().empty()) return;
  for (const CacheFolder::File& file : folder_.files()) {
    if (recent_.size() == most_remembered) break;
    if (!file.key) continue;
    const ReadEntry entry = folder_.inspect(*file.key);
    if (const auto* kernel = std::get_if<StoredKernel>(&entry)) {
      recent_.push_back(known_of(*kernel));
    }
  }
}

std::string KernelLog::why_new(const Known& kernel) const {
  if (recent_.empty()) return "it is the first kernel";
  // Origins start with the expression, and another of the same one says the most.
  const auto expression = [](std::string_view origin) {
    return origin.substr(0, origin.find(" on "));
  };
  const Known& nearest = *std::ranges::min_element(recent_, {}, [&](const Known& other) {
    return std::tuple(other.key != kernel.key,
                      expression(other.origin) != expression(kernel.origin),
                      lines_apart(other.spec, kernel.spec));
  });
  if (nearest.key == kernel.key) return "it was unloaded, and is not on disk";
  return fmt::format("the nearest kernel is {}, for {}; this one differs in {}",
                     short_key(nearest.key), nearest.origin,
                     nearest.target != kernel.target
                         ? fmt::format("its target, where that has {}", nearest.target)
                         : first_difference(kernel.spec, nearest.spec));
}

void KernelLog::found_loaded(const Digest& key) {
  log_line(fmt::format("memory hit {}", short_key(key)));
}

void KernelLog::found_on_disk(const StoredKernel& kernel) {
  log_line(fmt::format("disk hit {} for {}", short_key(kernel.key), kernel.compiled.notes.origin));
  const std::lock_guard lock(mutex_);
  remember(known_of(kernel));
}

void KernelLog::compiled(const StoredKernel& kernel, const EntryFault& fault) {
  const std::lock_guard lock(mutex_);
  recall_folder();
  Known known = known_of(kernel);
  log_line(fmt::format(
      "compiled {} for {} ({}, {:.1f} ms): {}", short_key(kernel.key), known.origin, kernel.target,
      static_cast<double>(kernel.compile_microseconds) / 1000,
      fault.kind == EntryFault::Kind::absent ? why_new(known) : "its entry " + fault.detail));
  remember(std::move(known));
}

void KernelLog::stored(const Digest& key, const CacheFolder::Removed& outcome) {
  if (folder_.bound() == 0) return;
  log_line(outcome.failure.empty()
               ? fmt::format("stored {} in {}", short_key(key), folder_.path())
               : fmt::format("did not store {}: {}", short_key(key), outcome.failure));
  if (outcome.files == 0) return;
  log_line(fmt::format("evicted {} least recently used, of {} bytes, to stay within {} bytes",
                       outcome.files, outcome.bytes, folder_.bound()));
}

}  // namespace ixjit
