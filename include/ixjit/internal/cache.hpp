#pragma once

// A look into the folder of compiled kernels, for `ixjit cache`. Not installed.

#include <chrono>
#include <cstdint>
#include <ixjit/export.hpp>
#include <ixjit/runtime.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ixjit {

struct Bundle;

inline namespace internal {

/// One kernel in the cache. Of a damaged one, only the first four fields are known.
struct CacheEntry {
  std::string key;  ///< 32 hexadecimal digits
  std::uint64_t bytes = 0;
  std::chrono::system_clock::time_point last_use = {};  ///< when it was last stored or loaded
  std::string damage = {};                              ///< what is wrong with it, if anything

  std::string origin = {};  ///< the expression and types that first asked for it
  std::string target = {};
  std::string schedule = {};
  std::chrono::microseconds compile_time = {};

  // Only `Cache::find` fills these in.
  std::string spec = {};
  std::string source = {};
  std::string assembly = {};
};

/// The cache that a Runtime with the same options would use. Other processes may be using it.
/// It never touches a file that ixjit did not write.
class IXJIT_API Cache {
 public:
  explicit Cache(const RuntimeOptions& options = {});

  const std::string& folder() const { return folder_; }
  std::uint64_t bound() const { return bound_; }

  /// Why a Runtime would neither read nor write it. Empty if one would.
  std::string why_unused() const;

  /// Reads and checks every entry. The most recently used come first.
  std::vector<CacheEntry> entries() const;

  /// Of the entries, and of the records beside them.
  std::uint64_t bytes() const;

  /// The entry whose key starts so. A value error unless there is exactly one.
  CacheEntry find(std::string_view key_prefix) const;

  struct Removed {
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
  };

  /// Removes damaged entries, those unused for longer than `age`, and then the least recently
  /// used until `bytes` are left.
  Removed prune(std::optional<std::uint64_t> bytes,
                std::optional<std::chrono::seconds> age = {}) const;

  /// Removes the entries whose keys start so: all, or with an error as `find` gives, none.
  Removed remove(const std::vector<std::string>& key_prefixes) const;

  /// Removes every entry.
  Removed clear() const;

 private:
  std::string folder_;
  std::uint64_t bound_;
};

/// The kernels in a bundle of this ixjit, as a Cache lists and finds its own.
class IXJIT_API BundleContents {
 public:
  /// A value error that says what is wrong with the file.
  explicit BundleContents(const std::string& path);

  std::vector<CacheEntry> entries() const;
  CacheEntry find(std::string_view key_prefix) const;

 private:
  std::string path_;
  std::shared_ptr<const Bundle> bundle_;
  std::chrono::system_clock::time_point written_;
};

}  // namespace internal
}  // namespace ixjit
