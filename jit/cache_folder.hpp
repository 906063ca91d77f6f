#pragma once

// The cache on disk is one file a kernel, and a few small records: no index or lock to go wrong.
// A file appears by rename, and its time of modification is its last use.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "jit/cache_entry.hpp"

namespace ixjit {

/// Any number of threads and processes may use one folder. No fault of the disk is an exception.
class CacheFolder {
 public:
  using Time = std::chrono::system_clock::time_point;

  /// A file that ixjit wrote.
  struct File {
    std::string name;
    std::optional<Digest> key;  ///< of a kernel, once it is whole
    std::uint64_t bytes = 0;
    Time last_use;
    bool is_record = false;
  };

  struct Removed {
    std::uint64_t files = 0;  ///< records aside, as in `bytes`
    std::uint64_t bytes = 0;
    std::string failure = {};  ///< why some file had to stay
  };

  CacheFolder(std::string path, std::uint64_t bound) : path_(std::move(path)), bound_(bound) {}

  const std::string& path() const { return path_; }
  std::uint64_t bound() const { return bound_; }

  /// Why kernels are neither loaded from it nor stored in it. Empty if they are, or will be once
  /// it has been made.
  std::string why_unused() const;

  /// An entry to run, which counts as a use. Only the user and root can have written it.
  ReadEntry load(const Digest& key) const;

  /// An entry to look at.
  ReadEntry inspect(const Digest& key) const;

  /// Stores it, and now and then evicts the least recently used. `failure` says why it did not.
  Removed store(const StoredKernel& kernel) const;

  /// Bytes that are checked and evicted as kernels are. Empty if there are none, for any reason.
  std::string load_record(const Digest& key) const;
  void store_record(const Digest& key, std::string_view bytes) const;

  /// The most recently used come first. Other people's files are left out.
  std::vector<File> files() const;

  Removed remove(const std::vector<File>& files) const;

  /// Removes the least recently used beyond `bytes`, those last used before `cutoff`, and what
  /// writers have abandoned.
  Removed trim(std::uint64_t bytes, Time cutoff = Time::min()) const;

 private:
  ReadEntry load(const Digest& key, std::string_view suffix) const;
  Removed store(const StoredKernel& kernel, std::string_view suffix) const;

  std::string path_;
  std::uint64_t bound_;
};

}  // namespace ixjit
