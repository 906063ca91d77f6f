#include <fcntl.h>
#include <ixjit/internal/bundle.hpp>
#include <sys/stat.h>
#include <utility>

#include "jit/bundle.hpp"
#include "jit/descriptor.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {

bool internal::is_bundle(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).read(bundle_magic.size()) ==
             bundle_magic;
}

BundleSource internal::source_of_bundle(const std::string& path) {
  Bundle bundle = read_bundle(path);
  return {std::move(bundle.lines), std::move(bundle.archs)};
}

BundleMaker::BundleMaker(std::string lines) : bundle_(std::make_shared<Bundle>()) {
  bundle_->lines = std::move(lines);
}

Runtime BundleMaker::add_target(const std::string& arch) {
  RuntimeOptions options{.cache_size = 0, .compile = "wait", .record = "", .bundle = ""};
  if (arch.starts_with("sm_")) options.device = Device::cuda();
  (arch.starts_with("sm_") ? options.arch : options.cpu) = arch;
  Runtime runtime(options);
  Runtime::State& state = Runtime::State::of(runtime);
  state.cache->gather_into(bundle_);
  state.start_back_end();
  bundle_->archs.push_back(arch);
  return runtime;
}

std::string BundleMaker::bytes() const { return encode_bundle(*bundle_); }

}  // namespace ixjit
