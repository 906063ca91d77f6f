// Loading kernels, and launching them within a device's limits.

#include <cstring>
#include <dlfcn.h>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/stand_in/built_files.hpp"
#include "tests/stand_in/grid.hpp"
#include "tests/stand_in/host_compiler.hpp"
#include "tests/stand_in/traffic.hpp"

namespace stand_in {
namespace {

constexpr std::size_t most_parameter_bytes = 32764;
constexpr std::ptrdiff_t most_shared_bytes = 48 << 10;
constexpr unsigned most_blocks_across = 0x7fffffff;
constexpr unsigned most_blocks_otherwise = 65535;

bool is_watching = false;

/// One kernel of a module.
struct Function {
  int device;
  std::string source;
  std::string name;
  std::shared_ptr<void> library = {};
  StandInKernel kernel = {};

  /// Put off until the first launch, since many a plan is only looked at.
  Status compile() {
    if (library) return success;
    const std::optional<std::string> path = compile_for_host(source, name, is_watching);
    void* const opened = path ? dlopen(path->c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
    if (opened == nullptr) return error_invalid_image;
    library = {opened, dlclose};
    kernel = reinterpret_cast<StandInKernel (*)(StandInHooks*)>(dlsym(opened, "stand_in_kernel"))(
        &hooks());
    return success;
  }

  bool fits() const {
    return kernel.parameter_bytes[0] + kernel.parameter_bytes[1] <= most_parameter_bytes &&
           kernel.shared_end - kernel.shared_begin <= most_shared_bytes;
  }

  bool allows(unsigned threads) const {
    constexpr std::string_view bounds = "__launch_bounds__(";
    const std::size_t at = source.find(bounds);
    return at == std::string::npos || threads <= std::stoul(source.substr(at + bounds.size(), 8));
  }
};

struct Module {
  int device;
  std::string source;
  std::map<std::string, void*> functions = {};
};

/// What is loaded, by its handle.
template <class T>
std::map<void*, std::shared_ptr<T>>& loaded() {
  static auto& all = *new std::map<void*, std::shared_ptr<T>>;
  return all;
}

template <class T>
void* load(T made) {
  const auto shared = std::make_shared<T>(std::move(made));
  return loaded<T>().emplace(shared.get(), shared).first->first;
}

/// Null unless it is on the current device.
template <class T>
std::shared_ptr<T> find(void* handle) {
  const auto found = loaded<T>().find(handle);
  return found != loaded<T>().end() && found->second->device == Call::device() ? found->second
                                                                               : nullptr;
}

bool is_possible(const Grid& grid) {
  const auto [x, y, z] = grid.blocks;
  return x >= 1 && x <= most_blocks_across && y >= 1 && y <= most_blocks_otherwise && z >= 1 &&
         z <= most_blocks_otherwise && grid.threads >= 32 && grid.threads <= most_threads &&
         grid.threads % 32 == 0;
}

std::vector<std::uint64_t> words_of(const void* parameter, std::size_t bytes) {
  std::vector<std::uint64_t> words((bytes + 7) / 8);
  std::memcpy(words.data(), parameter, bytes);
  return words;
}

std::uint64_t ends_only = 0;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Later launches run only this many blocks at each end of their grid, or all if it is zero. That
/// is how a test reaches past 2^32 elements in no time.
void stand_in_run_ends_only(std::uint64_t blocks) {
  const Call call(__func__);
  ends_only = blocks;
}

/// Says whether the kernels that are first launched from now on count their traffic.
void stand_in_watch(bool is_wanted) {
  const Call call(__func__);
  is_watching = is_wanted;
}

/// What watched kernels have counted since it was last asked.
void stand_in_take_traffic(Traffic* counted) {
  const Call call(__func__);
  *counted = take_traffic();
}

Status cuModuleLoadData(void** handle, const char* image) {
  const Call call(__func__);
  if (const Status status = call.outside_capture()) return status;
  std::string_view text = image;
  if (!text.starts_with(image_magic)) return error_invalid_image;
  text.remove_prefix(image_magic.size());
  const std::string arch = "sm_" + std::to_string(capability_of(Call::device())) + '\n';
  if (!text.starts_with(arch)) return error_no_binary_for_gpu;
  *handle = load(Module{Call::device(), std::string(text.substr(arch.size()))});
  return success;
}

Status cuModuleGetFunction(void** function, void* handle, const char* name) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  const std::shared_ptr<Module> module = find<Module>(handle);
  if (!module) return error_invalid_handle;
  if (module->source.find(std::string(name) + '(') == std::string::npos) return error_not_found;
  void*& known = module->functions[name];
  if (known == nullptr) known = load(Function{module->device, module->source, name});
  *function = known;
  return success;
}

/// It does not wait: a queued or captured launch of the module fails when its turn comes.
Status cuModuleUnload(void* handle) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  if (break_captures()) return error_capture_unsupported;
  const std::shared_ptr<Module> module = find<Module>(handle);
  if (!module) return error_invalid_handle;
  for (const auto& [name, function] : module->functions) loaded<Function>().erase(function);
  loaded<Module>().erase(handle);
  return success;
}

Status cuLaunchKernel(void* handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      void* stream, void** parameters, void** extra) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  const std::shared_ptr<Function> function = find<Function>(handle);
  if (!function) return error_invalid_handle;
  if (const Status status = function->compile()) return status;
  const Grid grid{{grid_x, grid_y, grid_z}, block_x, ends_only};
  const bool is_understood = block_y == 1 && block_z == 1 && shared_bytes == 0 && extra == nullptr;
  if (!is_understood || !is_possible(grid) || !function->fits() || !function->allows(block_x)) {
    return error_invalid_value;
  }

  return enqueue(stream,
                 [weak = std::weak_ptr(function), grid,
                  first = words_of(parameters[0], function->kernel.parameter_bytes[0]),
                  second = words_of(parameters[1], function->kernel.parameter_bytes[1])]() mutable {
                   const std::shared_ptr<Function> still = weak.lock();
                   if (!still) return error_invalid_handle;
                   expose_device_memory(still->device);
                   return run_grid(still->kernel, grid, first.data(), second.data());
                 });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace stand_in
