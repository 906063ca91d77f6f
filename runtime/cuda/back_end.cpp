#include "runtime/back_end.hpp"

#include <array>
#include <atomic>
#include <cctype>
#include <utility>

#include "base/fail.hpp"
#include "codegen/cuda/emit/tile.hpp"
#include "jit/bundle.hpp"
#include "runtime/cuda/executable.hpp"
#include "runtime/cuda/gpu.hpp"

namespace ixjit {
namespace cuda {
namespace {

/// A GPU runs the code of earlier ones of its major version, but not that which ends in a letter.
const BundleTarget* newest_for(std::string_view arch, const Bundle& bundle) {
  const BundleTarget* newest = nullptr;
  for (const BundleTarget& target : bundle.targets) {
    if (target.name == arch) return &target;
    const bool runs = std::isdigit(arch.back()) != 0 && target.name.size() == arch.size() &&
                      target.name.starts_with(arch.substr(0, arch.size() - 1)) &&
                      target.name < arch;
    if (runs && (newest == nullptr || newest->name < target.name)) newest = &target;
  }
  return newest;
}

/// With an architecture named, the driver is left alone until something has to run.
Target target_for(const RuntimeOptions& options, const KernelCache& cache) {
  const int index = options.device.index;
  std::optional<int> driver_major;
  if (!options.arch) driver_major = Driver::get().version / 1000;
  std::string arch = options.arch ? *options.arch : arch_of(Driver::get(), index);
  validate_arch(arch);
  if (Bundle* gathered = cache.gathered()) gathered->targets.push_back({arch});
  const BundleTarget* bundled = newest_for(arch, cache.bundle());
  if (bundled != nullptr) arch = bundled->name;
  try {
    return {index, arch, bundled, Nvrtc::open(driver_major)};
  } catch (const Error& absence) {
    if (bundled == nullptr) throw;
    return {index, arch, bundled, absence};
  }
}

class CudaBackEnd : public BackEnd {
 public:
  CudaBackEnd(const RuntimeOptions& options, std::shared_ptr<KernelCache> cache)
      : target_(std::make_shared<const Target>(target_for(options, *cache))),
        cache_(std::move(cache)),
        loads_at_once_(!options.arch) {}

  std::shared_ptr<const Executable> compile(const Request& request) override {
    auto launches = LaunchList::make(request, target_, *cache_);
    if (loads_at_once_) launches->load();
    return launches;
  }

  std::size_t useful_alignment() const override { return widest_word; }

  std::shared_ptr<void> allocate(std::size_t bytes, void* stream) override {
    const Gpu::Scope scope(gpu());
    return gpu().pool().take(bytes, stream);
  }

  void empty_pool() override {
    if (gpu_ == nullptr) return;
    const Gpu::Scope scope(gpu());
    gpu().pool().empty();
  }

  Place locate(const Tensor& operand) const override {
    const Gpu::Scope scope(gpu());
    const Driver& driver = gpu().driver();
    // Memory that the driver has never seen leaves them all zero.
    unsigned type = 0;
    unsigned managed = 0;
    int ordinal = 0;
    DeviceAddress seen_from_device = 0;
    std::array attributes = {pointer_attribute_memory_type, pointer_attribute_is_managed,
                             pointer_attribute_device_ordinal, pointer_attribute_device_pointer};
    std::array<void*, attributes.size()> values = {&type, &managed, &ordinal, &seen_from_device};
    const DeviceAddress address = device_address(operand.data());
    driver.check(
        driver.pointer_get_attributes(attributes.size(), attributes.data(), values.data(), address),
        "say where an operand is");
    if (managed != 0) return Place::device;
    if (type == memorytype_device && ordinal != target_->device) {
      fail(ErrorKind::value, "an operand of type {} is on cuda:{}, but the call is on cuda:{}",
           to_string(operand.type()), ordinal, target_->device);
    }
    if (type == memorytype_device) return Place::device;
    return type == memorytype_host && seen_from_device == address ? Place::pinned : Place::host;
  }

  void copy_bytes(void* destination, const void* source, std::size_t bytes, void* stream,
                  std::string_view why) override {
    const Gpu::Scope scope(gpu());
    refuse_capture(stream, why);
    const Driver& driver = gpu().driver();
    // The driver may copy from host to host at once, before the stream's earlier work is done.
    if (!is_on_device(source) && !is_on_device(destination)) gpu().synchronize(stream);
    driver.check(
        driver.memcpy_async(device_address(destination), device_address(source), bytes, stream),
        "copy");
    gpu().synchronize(stream);
  }

  void synchronize(void* stream) override {
    const Gpu::Scope scope(gpu());
    refuse_capture(stream, "synchronize");
    gpu().synchronize(stream);
  }

  void hold(std::vector<std::shared_ptr<void>>&& owners, void* stream) override {
    if (owners.empty() && gpu().held().is_empty()) return;
    const Gpu::Scope scope(gpu());
    gpu().held().hold(std::move(owners), stream);
  }

 private:
  Gpu& gpu() const {
    if (gpu_ == nullptr) gpu_ = &Gpu::get(target_->device);
    return *gpu_;
  }

  bool is_on_device(const void* data) const {
    unsigned type = 0;
    int attribute = pointer_attribute_memory_type;
    void* value = &type;
    const Driver& driver = gpu().driver();
    driver.check(driver.pointer_get_attributes(1, &attribute, &value, device_address(data)),
                 "say where memory is");
    return type == memorytype_device;
  }

  void refuse_capture(void* stream, std::string_view why) const {
    if (!gpu().capture_of(stream)) return;
    fail(ErrorKind::runtime,
         "this call must wait for the GPU ({}), which a stream cannot do while it is captured into "
         "a graph; keep settings on the host, and use compact in place of a mask",
         why);
  }

  std::shared_ptr<const Target> target_;
  std::shared_ptr<KernelCache> cache_;
  bool loads_at_once_;
  mutable std::atomic<Gpu*> gpu_ = nullptr;
};

}  // namespace
}  // namespace cuda

std::shared_ptr<BackEnd> make_cuda_back_end(const RuntimeOptions& options,
                                            std::shared_ptr<KernelCache> cache) {
  return std::make_shared<cuda::CudaBackEnd>(options, std::move(cache));
}

std::vector<std::pair<std::string, std::string>> cuda_info() {
  std::vector<std::pair<std::string, std::string>> lines;
  std::optional<int> driver_major;
  try {
    const cuda::Driver& driver = cuda::Driver::get();
    driver_major = driver.version / 1000;
    lines.emplace_back("CUDA driver",
                       fmt::format("{}.{}", *driver_major, driver.version % 1000 / 10));
    int count = 0;
    driver.check(driver.device_get_count(&count), "count its devices");
    for (int index = 0; index < count; ++index) {
      int device = 0;
      std::array<char, 256> name = {};
      driver.check(driver.device_get(&device, index), "find a device");
      driver.check(driver.device_get_name(name.data(), name.size() - 1, device), "name a device");
      lines.emplace_back(to_string(Device::cuda(index)),
                         fmt::format("{}, {}", name.data(), cuda::arch_of(driver, index)));
    }
  } catch (const Error& error) {
    lines.emplace_back("GPUs", fmt::format("none: {}", error.what()));
  }
  try {
    lines.emplace_back("NVRTC", cuda::Nvrtc::open(driver_major).version());
  } catch (const Error& error) {
    lines.emplace_back("NVRTC", fmt::format("none: {}", error.what()));
  }
  return lines;
}

}  // namespace ixjit
