#pragma once

// How `ixjit bundle` makes one. Not installed.

#include <ixjit/export.hpp>
#include <ixjit/runtime.hpp>
#include <memory>
#include <string>
#include <vector>

namespace ixjit {

struct Bundle;

inline namespace internal {

/// What a bundle of any version was made from.
struct BundleSource {
  std::string lines;  ///< a workload file
  std::vector<std::string> archs;
};

/// Whether a file starts as a bundle does. It leaves a pipe unread.
IXJIT_API bool is_bundle(const std::string& path);
IXJIT_API BundleSource source_of_bundle(const std::string& path);

class IXJIT_API BundleMaker {
 public:
  explicit BundleMaker(std::string lines);

  /// All that is compiled with this Runtime, up to the next target, goes into the bundle.
  /// `arch` names a GPU, such as "sm_90", or a CPU.
  Runtime add_target(const std::string& arch);

  /// The file.
  std::string bytes() const;

 private:
  std::shared_ptr<Bundle> bundle_;
};

}  // namespace internal
}  // namespace ixjit
