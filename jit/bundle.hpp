#pragma once

// Kernels for several machines in one file, with the workloads that they were compiled from.
//
//   "ixjitb\r\n"  checksum of the rest (2 words)  version  maker  lines  archs
//   declarations  targets
//
// Every version starts with that first line, so any ixjit can rebuild any bundle. A list is its
// length and its items.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "jit/cache_entry.hpp"

namespace ixjit {

inline constexpr std::string_view bundle_magic = "ixjitb\r\n";

struct BundleTarget {
  std::string name;
  std::string machine = {};                     ///< a CPU's description; empty for a GPU
  std::map<Digest, StoredKernel> kernels = {};  ///< by their specs
};

struct Bundle {
  std::string maker = this_maker();
  std::string lines = {};               ///< a workload file
  std::vector<std::string> archs = {};  ///< as `--arch` spells them

  // These are read only if this ixjit is the maker.
  std::map<Digest, std::vector<std::uint64_t>> declarations = {};
  std::vector<BundleTarget> targets = {};

  /// Its version, and a digest of its code generators.
  static std::string this_maker();
};

std::string encode_bundle(const Bundle& bundle);

/// Takes any bytes. A value error says what is wrong with them, after `name`.
Bundle decode_bundle(std::string_view bytes, std::string_view name);

/// To look at.
Bundle read_bundle(const std::string& path);

/// To run. It is this ixjit's, and only the user and root can have written it.
Bundle load_bundle(const std::string& path);

/// A value error that says how to rebuild it, unless this ixjit made it.
void refuse_if_foreign(const Bundle& bundle, std::string_view path);

}  // namespace ixjit
