#include "runtime/cuda/gpu.hpp"

#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.hpp"

namespace ixjit::cuda {
namespace {

/// A kernel is a few KiB, so this many keep memory flat and make the wait a rare one.
constexpr std::size_t most_retired = 256;
constexpr std::size_t most_retired_bytes = std::size_t{256} << 20;

int device_at(const Driver& driver, int index) {
  int count = 0;
  driver.check(driver.device_get_count(&count), "count its devices");
  if (index < 0 || index >= count) {
    fail(ErrorKind::runtime, "there is no cuda:{}; this process sees {} CUDA device{}", index,
         count, count == 1 ? "" : "s");
  }
  int device = 0;
  driver.check(driver.device_get(&device, index), "find a device");
  return device;
}

}  // namespace

std::string arch_of(const Driver& driver, int index) {
  const auto attribute = [&, device = device_at(driver, index)](int which) {
    int value = 0;
    driver.check(driver.device_get_attribute(&value, which, device), "describe a device");
    return value;
  };
  return fmt::format("sm_{}{}", attribute(device_attribute_compute_capability_major),
                     attribute(device_attribute_compute_capability_minor));
}

std::uintptr_t identity_of(StreamHandle stream) {
  thread_local const char this_thread = 0;
  const auto handle = reinterpret_cast<std::uintptr_t>(stream);
  if (handle == stream_per_thread) return reinterpret_cast<std::uintptr_t>(&this_thread);
  return handle == 0 ? stream_legacy : handle;
}

Gpu& Gpu::get(int index) {
  const Driver& driver = Driver::get();
  static Mutex mutex;
  static auto& gpus = *new std::map<int, std::unique_ptr<Gpu>>;
  const std::scoped_lock lock(mutex);
  if (!gpus.contains(index)) gpus.emplace(index, std::unique_ptr<Gpu>(new Gpu(driver, index)));
  return *gpus[index];
}

Gpu::Gpu(const Driver& driver, int index) : driver_(driver), index_(index) {
  driver.check(driver.device_primary_ctx_retain(&context_, device_at(driver, index)),
               "open a device");
  const Scope scope(*this);
  const OutsideCapture outside(driver);
  driver.check(driver.stream_create(&upload_stream_, stream_non_blocking), "make a stream");
  faults_.emplace(*this);
}

Gpu::Scope::Scope(const Gpu& gpu) : driver_(Driver::get()) {
  ContextHandle current = nullptr;
  driver_.check(driver_.ctx_get_current(&current), "name the current context");
  if (current == gpu.context_) return;
  driver_.check(driver_.ctx_push_current(gpu.context_), "enter a device's context");
  pushed_ = true;
}

Gpu::Scope::~Scope() {
  ContextHandle ours = nullptr;
  if (pushed_) driver_.ctx_pop_current(&ours);
}

std::optional<GraphHandle> Gpu::capture_of(StreamHandle stream) const {
  int status = stream_capture_status_none;
  GraphHandle graph = nullptr;
  driver_.check(driver_.stream_get_capture_info(stream, &status, nullptr, &graph, nullptr, nullptr),
                "look at the stream");
  if (status == stream_capture_status_none) return std::nullopt;
  if (status != stream_capture_status_active) {
    fail(ErrorKind::runtime, "the stream is in a graph capture that an earlier error has broken");
  }
  return graph;
}

void Gpu::tie_to_graph(GraphHandle graph, std::shared_ptr<const void> payload) const {
  using Reference = std::shared_ptr<const void>;
  const auto drop = [](void* reference) { delete static_cast<Reference*>(reference); };
  auto* reference = new Reference(std::move(payload));
  UserObjectHandle object = nullptr;
  const Status created =
      driver_.user_object_create(&object, reference, drop, 1, user_object_no_destructor_sync);
  if (created != 0) drop(reference);
  driver_.check(created, "make an object for a graph");
  driver_.check(driver_.graph_retain_user_object(graph, object, 1, graph_user_object_move),
                "give an object to a graph");
}

void Gpu::synchronize(StreamHandle stream) {
  driver_.check(driver_.stream_synchronize(stream), "finish the stream's work");
  held_.release();
  faults_->raise(stream);
}

std::shared_ptr<void> Gpu::load_module(const std::string& cubin) {
  const OutsideCapture outside(driver_);
  ModuleHandle module = nullptr;
  driver_.check(driver_.module_load_data(&module, cubin.data()), "load a kernel");
  return {module, [this](ModuleHandle dropped) {
            const std::scoped_lock lock(mutex_);
            retired_.modules.push_back(dropped);
          }};
}

FunctionHandle Gpu::function_in(ModuleHandle module, const std::string& name) const {
  const OutsideCapture outside(driver_);  // a driver that loads lazily does it here
  FunctionHandle found = nullptr;
  driver_.check(driver_.module_get_function(&found, module, name.c_str()), "find a kernel");
  return found;
}

std::shared_ptr<void> Gpu::allocate(std::size_t bytes) {
  const OutsideCapture outside(driver_);
  DeviceAddress address = 0;
  const Status status = driver_.mem_alloc(&address, bytes);
  if (status == error_out_of_memory) return nullptr;
  driver_.check(status, "allocate memory");
  return {std::bit_cast<void*>(address), [this, bytes](void* dropped) {
            const std::scoped_lock lock(mutex_);
            retired_.blocks.push_back(dropped);
            retired_.bytes += bytes;
          }};
}

std::shared_ptr<void> Gpu::upload(std::span<const std::byte> bytes) {
  std::shared_ptr<void> block = allocate(bytes.size());
  if (!block) {
    fail(ErrorKind::memory, "cuda:{} has no room for {} bytes of constants", index_, bytes.size());
  }
  const OutsideCapture outside(driver_);
  driver_.check(driver_.memcpy_async(device_address(block.get()), device_address(bytes.data()),
                                     bytes.size(), upload_stream_),
                "copy constants");
  driver_.check(driver_.stream_synchronize(upload_stream_), "copy constants");
  return block;
}

void Gpu::reclaim() {
  std::unique_lock lock(mutex_);
  const Retired retired = std::exchange(retired_, {});
  lock.unlock();
  if (retired.modules.empty() && retired.blocks.empty()) return;
  driver_.check(driver_.ctx_synchronize(), "finish the device's work");
  for (ModuleHandle module : retired.modules) {
    driver_.check(driver_.module_unload(module), "unload a kernel");
  }
  for (void* block : retired.blocks) {
    driver_.check(driver_.mem_free(device_address(block)), "free memory");
  }
}

void Gpu::reclaim_if_due() {
  std::unique_lock lock(mutex_);
  const bool due = retired_.modules.size() + retired_.blocks.size() >= most_retired ||
                   retired_.bytes >= most_retired_bytes;
  lock.unlock();
  if (due) reclaim();
}

}  // namespace ixjit::cuda
