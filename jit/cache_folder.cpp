#include "jit/cache_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <memory>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/blocked_signals.hpp"
#include "jit/descriptor.hpp"

namespace ixjit {
namespace {

// Files are KEY.ixjit or KEY.ixjit-record, and KEY.ixjit-partial-WRITER until they are whole.
constexpr std::size_t key_digits = 32;
constexpr std::string_view entry_suffix = ".ixjit";
constexpr std::string_view record_suffix = ".ixjit-record";
constexpr std::string_view partial_suffix = ".ixjit-partial-";

/// Writing an entry takes under a millisecond, so the writer of an older partial file is gone.
constexpr std::chrono::minutes abandoned_after(1);

/// No kernel comes near this, and a larger file is not worth the memory to find it damaged.
constexpr std::int64_t most_entry_bytes = std::int64_t{256} << 20;

/// Adding up a large folder takes far longer than a compile, and a running total could go wrong.
/// So stores, drawn by key, trim the folder this many times on average for each bound's worth of
/// bytes written, and always if the bound is small. Each trim leaves an eighth of the bound free,
/// and the chance that so much is written before the next is e^-16.
constexpr std::uint64_t trims_per_bound = 128;
constexpr std::uint64_t free_share = 8;

Descriptor open_folder(const std::string& path) {
  return Descriptor(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

/// Readable by all, so that a cache which root warmed serves other users.
void make_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0755);
  }
}

std::string entry_name(const Digest& key, std::string_view suffix) {
  return to_string(key).append(suffix);
}

std::optional<Digest> leading_key(std::string_view name) {
  if (name.find_first_not_of("0123456789abcdef") != key_digits) return std::nullopt;
  Digest key;
  std::from_chars(name.data(), name.data() + key_digits / 2, key.high, 16);
  std::from_chars(name.data() + key_digits / 2, name.data() + key_digits, key.low, 16);
  return key;
}

/// It does not block if the name is that of a pipe.
Descriptor open_entry(const Descriptor& folder, const Digest& key, std::string_view suffix) {
  return Descriptor(openat(folder.get(), entry_name(key, suffix).c_str(),
                           O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

ReadEntry read_entry(const Descriptor& file, const Digest& key) {
  using Kind = EntryFault::Kind;
  struct stat status{};
  if (!file && errno == ENOENT) return EntryFault{Kind::absent, {}};
  if (!file || fstat(file.get(), &status) != 0) {
    return EntryFault{Kind::damaged, "cannot be opened: " + last_error()};
  }
  if (!S_ISREG(status.st_mode) || status.st_size > most_entry_bytes) {
    return EntryFault{Kind::damaged, "is not in ixjit's format"};
  }
  return decode_entry(file.read(static_cast<std::size_t>(status.st_size)), key);
}

/// The kernel's own clock for files ticks too slowly to order the uses of one run.
void mark_used(const Descriptor& file) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const timespec times[2] = {now, now};
  futimens(file.get(), times);
}

/// Gives the reason if it fails.
std::string write_entry(const Descriptor& folder, const Digest& key, std::string_view suffix,
                        std::string_view bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) {
    return "it exceeds the limit on file sizes";  // writing it would raise SIGXFSZ
  }
  const BlockedSignals until_it_is_whole;
  const std::string partial =
      fmt::format("{}{}{}-{}", to_string(key), partial_suffix, gettid(),
                  std::chrono::steady_clock::now().time_since_epoch().count());
  const Descriptor file(
      openat(folder.get(), partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file) return last_error();
  if (file.write(bytes)) {
    mark_used(file);
    if (renameat(folder.get(), partial.c_str(), folder.get(), entry_name(key, suffix).c_str()) ==
        0) {
      return {};
    }
  }
  std::string failure = last_error();
  unlinkat(folder.get(), partial.c_str(), 0);
  return failure;
}

CacheFolder::Time time_of(const timespec& time) {
  constexpr std::int64_t most_seconds = std::int64_t{1} << 33;  // nanoseconds still fit
  const std::chrono::seconds seconds(std::clamp<std::int64_t>(time.tv_sec, 0, most_seconds));
  return CacheFolder::Time(seconds + std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

std::string CacheFolder::why_unused() const {
  if (bound_ == 0) return "the cache size is 0";
  if (path_.empty()) return "there is no home folder, and IXJIT_CACHE_DIR is not set";
  const Descriptor folder = open_folder(path_);
  if (!folder && errno == ENOENT) return {};
  const std::string why = why_untrusted(folder);
  return why.empty() ? why : fmt::format("{} {}", path_, why);
}

ReadEntry CacheFolder::load(const Digest& key) const { return load(key, entry_suffix); }

std::string CacheFolder::load_record(const Digest& key) const {
  ReadEntry entry = load(key, record_suffix);
  auto* stored = std::get_if<StoredKernel>(&entry);
  return stored != nullptr ? std::move(stored->compiled.binary) : std::string();
}

ReadEntry CacheFolder::load(const Digest& key, std::string_view suffix) const {
  if (bound_ == 0) return EntryFault{EntryFault::Kind::absent, {}};
  const Descriptor folder = open_folder(path_);
  if (!why_untrusted(folder).empty()) return EntryFault{EntryFault::Kind::absent, {}};
  const Descriptor file = open_entry(folder, key, suffix);
  ReadEntry entry = read_entry(file, key);
  if (std::holds_alternative<EntryFault>(entry)) return entry;
  if (std::string why = why_untrusted(file); !why.empty()) {
    return EntryFault{EntryFault::Kind::damaged, std::move(why)};
  }
  mark_used(file);
  return entry;
}

ReadEntry CacheFolder::inspect(const Digest& key) const {
  const Descriptor folder = open_folder(path_);
  if (!folder) return EntryFault{EntryFault::Kind::absent, {}};
  return read_entry(open_entry(folder, key, entry_suffix), key);
}

CacheFolder::Removed CacheFolder::store(const StoredKernel& kernel) const {
  return store(kernel, entry_suffix);
}

void CacheFolder::store_record(const Digest& key, std::string_view bytes) const {
  store({.key = key, .target = {}, .compiled = {std::string(bytes), {}}}, record_suffix);
}

CacheFolder::Removed CacheFolder::store(const StoredKernel& kernel, std::string_view suffix) const {
  if (std::string why = why_unused(); !why.empty()) return {.failure = std::move(why)};
  const std::string bytes = encode_entry(kernel);
  const std::uint64_t room = bound_ - bound_ / free_share;
  std::string failure = "it is larger than the cache";
  if (bytes.size() <= room) {
    if (access(path_.c_str(), F_OK) != 0) make_folders(path_);
    const Descriptor folder = open_folder(path_);
    failure = why_untrusted(folder);
    if (!failure.empty()) return {.failure = fmt::format("{} {}", path_, failure)};
    failure = write_entry(folder, kernel.key, suffix, bytes);
  }
  const bool drawn = kernel.key.low % bound_ < trims_per_bound * bytes.size();
  Removed evicted = drawn ? trim(room) : Removed{};
  evicted.failure = std::move(failure);
  return evicted;
}

std::vector<CacheFolder::File> CacheFolder::files() const {
  std::vector<File> found;
  const auto close_listing = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(opendir(path_.c_str()));
  if (!listing) return found;
  while (const dirent* item = readdir(listing.get())) {
    const std::string_view name = item->d_name;
    const std::optional<Digest> key = leading_key(name);
    if (!key) continue;
    const bool is_entry = name.substr(key_digits) == entry_suffix;
    const bool is_record = name.substr(key_digits) == record_suffix;
    if (!is_entry && !is_record && !name.substr(key_digits).starts_with(partial_suffix)) continue;
    struct stat status{};
    if (fstatat(dirfd(listing.get()), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode)) {
      continue;
    }
    found.push_back({std::string(name), is_entry ? key : std::nullopt,
                     static_cast<std::uint64_t>(status.st_size), time_of(status.st_mtim),
                     is_record});
  }
  std::ranges::sort(found, std::greater(), &File::last_use);
  return found;
}

CacheFolder::Removed CacheFolder::remove(const std::vector<File>& files) const {
  Removed removed;
  for (const File& file : files) {
    const std::string path = fmt::format("{}/{}", path_, file.name);
    if (unlink(path.c_str()) == 0) {
      if (file.is_record) continue;
      ++removed.files;
      removed.bytes += file.bytes;
    } else if (errno != ENOENT) {
      removed.failure = fmt::format("cannot remove {}: {}", path, last_error());
    }
  }
  return removed;
}

CacheFolder::Removed CacheFolder::trim(std::uint64_t bytes, Time cutoff) const {
  const Time abandoned_before = std::chrono::system_clock::now() - abandoned_after;
  std::vector<File> unwanted;
  std::uint64_t total = 0;
  for (File& file : files()) {
    const bool is_whole = file.key || file.is_record;
    if (is_whole) total += file.bytes;
    if (is_whole ? total > bytes || file.last_use < cutoff : file.last_use < abandoned_before) {
      unwanted.push_back(std::move(file));
    }
  }
  return remove(unwanted);
}

}  // namespace ixjit
