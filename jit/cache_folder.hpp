#pragma once

// The cache on disk is one file a kernel, and nothing else: no index or lock that could go wrong.
// A file appears by rename, and its time of modification is its last use.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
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
    std::optional<Digest> key;  ///< none while it is being written
    std::uint64_t bytes = 0;
    Time last_use;
  };

  struct Removed {
    std::uint64_t files = 0;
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

  /// The most recently used come first. Other people's files are left out.
  std::vector<File> files() const;

  Removed remove(const std::vector<File>& files) const;

  /// Removes the least recently used beyond `bytes`, those last used before `cutoff`, and what
  /// writers have abandoned.
  Removed trim(std::uint64_t bytes, Time cutoff = Time::min()) const;

 private:
  std::string path_;
  std::uint64_t bound_;
};

}  // namespace ixjit
