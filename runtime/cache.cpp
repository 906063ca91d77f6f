#include <algorithm>
#include <cerrno>
#include <ixjit/internal/cache.hpp>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <utility>

#include "base/fail.hpp"
#include "jit/bundle.hpp"
#include "jit/cache_folder.hpp"
#include "runtime/options.hpp"
#if IXJIT_WITH_LLVM
#include "jit/cpu/listing.hpp"
#endif

namespace ixjit {
namespace {

using File = CacheFolder::File;

/// A folder that does not exist yet is empty, but one that cannot be listed is not known to be.
std::vector<File> listed_files(const CacheFolder& folder) {
  if (!folder.path().empty() && access((folder.path() + "/.").c_str(), R_OK) != 0 &&
      errno != ENOENT) {
    fail(ErrorKind::runtime, "cannot read the cache folder {}: {}", folder.path(),
         std::generic_category().message(errno));
  }
  return folder.files();
}

std::string assembly_of(const CompiledKernel& kernel, [[maybe_unused]] std::string_view target) {
#if IXJIT_WITH_LLVM
  if (kernel.notes.assembly.empty() && !target.starts_with("sm_")) {
    return cpu::disassemble(kernel.binary);
  }
#endif
  return kernel.notes.assembly;
}

CacheEntry described(CacheEntry entry, const StoredKernel& kernel, bool with_code) {
  const KernelNotes& notes = kernel.compiled.notes;
  entry.origin = notes.origin;
  entry.target = kernel.target;
  entry.schedule = notes.schedule;
  entry.compile_time = std::chrono::microseconds(kernel.compile_microseconds);
  if (with_code) {
    try {
      entry.assembly = assembly_of(kernel.compiled, kernel.target);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::runtime) throw;
      entry.damage = fmt::format("the entry's code is malformed: {}", error.what());
    }
    entry.spec = notes.spec;
    entry.source = notes.source;
  }
  return entry;
}

/// Targets share their specs, so each kernel's key here is also of its target.
template <class Visit>
void for_each_kernel(const Bundle& bundle, CacheFolder::Time written, Visit visit) {
  for (const BundleTarget& target : bundle.targets) {
    for (const auto& [spec, kernel] : target.kernels) {
      const Digest key = digest_of(to_string(spec) + target.name + target.machine);
      visit(CacheEntry{to_string(key), encode_entry(kernel).size(), written}, kernel);
    }
  }
}

void require_one_match(std::size_t matches, std::string_view key_prefix, std::string_view place) {
  if (matches > 1) {
    fail(ErrorKind::value, "{} keys start with '{}'; give more digits", matches, key_prefix);
  }
  if (matches == 0) fail(ErrorKind::value, "no key in {} starts with '{}'", place, key_prefix);
}

/// None if it is not an entry, or has just been removed.
std::optional<CacheEntry> examine(const CacheFolder& folder, const File& file, bool with_code) {
  if (!file.key) return std::nullopt;
  CacheEntry entry{to_string(*file.key), file.bytes, file.last_use};
  ReadEntry read = folder.inspect(*file.key);
  if (const auto* fault = std::get_if<EntryFault>(&read)) {
    if (fault->kind == EntryFault::Kind::absent) return std::nullopt;
    const bool is_damaged = fault->kind == EntryFault::Kind::damaged;
    (is_damaged ? entry.damage : entry.origin) = "the entry " + fault->detail;
    return entry;
  }
  return described(std::move(entry), std::get<StoredKernel>(read), with_code);
}

File file_of(std::string_view key_prefix, std::vector<File> files, const std::string& folder) {
  std::erase_if(files,
                [&](const File& file) { return !file.key || !file.name.starts_with(key_prefix); });
  require_one_match(files.size(), key_prefix, folder);
  return files[0];
}

Cache::Removed checked(const CacheFolder::Removed& removed) {
  if (!removed.failure.empty()) fail(ErrorKind::runtime, "{}", removed.failure);
  return {removed.files, removed.bytes};
}

}  // namespace

Cache::Cache(const RuntimeOptions& options) {
  const RuntimeOptions completed = complete(options);
  folder_ = completed.cache_dir.value_or("");
  bound_ = completed.cache_size.value_or(0);
}

std::string Cache::why_unused() const { return CacheFolder(folder_, bound_).why_unused(); }

std::vector<CacheEntry> Cache::entries() const {
  const CacheFolder folder(folder_, bound_);
  std::vector<CacheEntry> all;
  for (const File& file : listed_files(folder)) {
    if (auto entry = examine(folder, file, /*with_code=*/false)) all.push_back(std::move(*entry));
  }
  return all;
}

std::uint64_t Cache::bytes() const {
  std::uint64_t sum = 0;
  for (const File& file : CacheFolder(folder_, bound_).files()) sum += file.bytes;
  return sum;
}

CacheEntry Cache::find(std::string_view key_prefix) const {
  const CacheFolder folder(folder_, bound_);
  const File file = file_of(key_prefix, listed_files(folder), folder_);
  auto entry = examine(folder, file, /*with_code=*/true);
  if (!entry) fail(ErrorKind::value, "the entry '{}' has just been removed", key_prefix);
  return std::move(*entry);
}

Cache::Removed Cache::prune(std::optional<std::uint64_t> bytes,
                            std::optional<std::chrono::seconds> age) const {
  const CacheFolder folder(folder_, bound_);
  std::vector<File> damaged = listed_files(folder);
  std::erase_if(damaged, [&](const File& file) {
    const std::optional<CacheEntry> entry = examine(folder, file, /*with_code=*/false);
    return !entry || entry->damage.empty();
  });
  const Removed repaired = checked(folder.remove(damaged));

  constexpr std::chrono::seconds century = std::chrono::years(100);  // longer ones overflow
  const CacheFolder::Time cutoff =
      std::chrono::system_clock::now() - std::clamp(age.value_or(century), {}, century);
  const Removed trimmed = checked(folder.trim(bytes.value_or(UINT64_MAX), cutoff));
  return {repaired.entries + trimmed.entries, repaired.bytes + trimmed.bytes};
}

Cache::Removed Cache::remove(const std::vector<std::string>& key_prefixes) const {
  const CacheFolder folder(folder_, bound_);
  const std::vector<File> all = listed_files(folder);
  std::vector<File> chosen;
  for (const std::string& prefix : key_prefixes) {
    if (prefix.empty()) fail(ErrorKind::value, "a key is empty");
    File file = file_of(prefix, all, folder_);
    if (std::ranges::count(chosen, file.name, &File::name) == 0) chosen.push_back(std::move(file));
  }
  return checked(folder.remove(chosen));
}

Cache::Removed Cache::clear() const {
  const CacheFolder folder(folder_, bound_);
  return checked(folder.remove(listed_files(folder)));
}

BundleContents::BundleContents(const std::string& path)
    : path_(path), bundle_(std::make_shared<Bundle>(read_bundle(path))) {
  refuse_if_foreign(*bundle_, path);
  struct stat status{};
  stat(path.c_str(), &status);
  written_ = std::chrono::system_clock::from_time_t(status.st_mtime);
}

std::vector<CacheEntry> BundleContents::entries() const {
  std::vector<CacheEntry> all;
  for_each_kernel(*bundle_, written_, [&](CacheEntry entry, const StoredKernel& kernel) {
    all.push_back(described(std::move(entry), kernel, /*with_code=*/false));
  });
  return all;
}

CacheEntry BundleContents::find(std::string_view key_prefix) const {
  std::vector<std::pair<CacheEntry, const StoredKernel*>> matches;
  for_each_kernel(*bundle_, written_, [&](CacheEntry entry, const StoredKernel& kernel) {
    if (entry.key.starts_with(key_prefix)) matches.emplace_back(std::move(entry), &kernel);
  });
  require_one_match(matches.size(), key_prefix, path_);
  return described(matches[0].first, *matches[0].second, /*with_code=*/true);
}

}  // namespace ixjit
