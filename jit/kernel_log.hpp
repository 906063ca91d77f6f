#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "jit/cache_folder.hpp"
#include "jit/fork.hpp"

namespace ixjit {

/// One line of IXJIT_LOG, on standard error.
void log_line(const std::string& text);

/// Its lines about kernels. It remembers recent kernels, to say how a new one
/// differs from the nearest.
class KernelLog {
 public:
  /// It starts out knowing the kernels that were last used in `folder`.
  explicit KernelLog(const CacheFolder& folder) : folder_(folder) {}

  void found_loaded(const Digest& key);
  void found_on_disk(const StoredKernel& kernel);
  void compiled(const StoredKernel& kernel, const EntryFault& fault);
  void stored(const Digest& key, const CacheFolder::Removed& outcome);

 private:
  struct Known {
    Digest key;
    std::string target;
    std::string origin;
    std::string spec;
  };

  static Known known_of(const StoredKernel& kernel);
  void remember(Known known);
  void recall_folder();
  std::string why_new(const Known& kernel) const;

  const CacheFolder& folder_;
  Mutex mutex_;
  std::deque<Known> recent_;  ///< newest first
  bool recalled_ = false;
};

}  // namespace ixjit
