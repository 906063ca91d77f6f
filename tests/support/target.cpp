#include "tests/support/target.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

#include "runtime/runtime_state.hpp"
#if IXJIT_WITH_CPU
#include "runtime/cpu/back_end.hpp"
#endif

namespace support {
namespace {

using State = ixjit::Runtime::State;

ixjit::Runtime with_nothing_baked() {
  ixjit::Runtime runtime = fresh_runtime();
  State::of(runtime).baking = ixjit::Baking::nothing;
  return runtime;
}

#if IXJIT_WITH_CPU
ixjit::Runtime with_tiny_caches(ixjit::Runtime runtime) {
  State& state = State::of(runtime);
  state.back_end = ixjit::cpu::make_back_end(state.options, state.cache, shrink_caches);
  return runtime;
}

void add_cpu_targets(std::vector<Target>& made) {
  made.push_back({"tiny caches", with_tiny_caches(fresh_runtime())});
  made.push_back(made.back());
  const ixjit::RuntimeOptions interpreting{
      .cache_size = 0, .threads = tested_threads(), .compile = "never"};
  made.push_back({"interpreted", ixjit::Runtime(interpreting)});
  made.push_back({"interpreted, tiny caches", with_tiny_caches(ixjit::Runtime(interpreting))});
#if defined(__x86_64__)
  made.push_back({"x86-64-v2", ixjit::Runtime({.threads = 2, .cpu = "x86-64-v2"})});
  if (__builtin_cpu_supports("avx2") != 0) {
    made.push_back({"x86-64-v3", ixjit::Runtime({.threads = 2, .cpu = "x86-64-v3"})});
  }
#endif
}
#endif

std::vector<Target> make_targets() {
  std::vector<Target> made(2, {"default", fresh_runtime()});
  made.push_back({"nothing baked", with_nothing_baked()});
#if IXJIT_WITH_CPU
  if (testing_cpu()) add_cpu_targets(made);
#endif
  return made;
}

}  // namespace

ixjit::Device tested_device() {
  const char* named = std::getenv("IXJIT_TEST_DEVICE");
  if (named != nullptr) return ixjit::parse_device(named);
  return IXJIT_WITH_CPU != 0 ? ixjit::Device::cpu() : ixjit::Device::cuda();
}

const std::vector<Target>& targets() {
  static const std::vector<Target> all = make_targets();
  return all;
}

int tested_threads() {
  const char* given = std::getenv("IXJIT_THREADS");
  return given == nullptr ? 3 : std::stoi(given);
}

ixjit::Runtime fresh_runtime(int threads) {
  return ixjit::Runtime({.device = tested_device(), .threads = threads});
}

void shrink_caches(ixjit::CpuTarget& cpu) {
  cpu.l1_bytes = 256;
  cpu.l2_bytes = 512;
  cpu.last_cache_bytes = 1024;
}

std::int64_t whole_pages(std::int64_t bytes) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  return std::max<std::int64_t>((bytes + page - 1) / page, 1) * page;
}

std::shared_ptr<unsigned char> map_guarded_pages(std::int64_t bytes) {
  const std::int64_t guard = whole_pages(64 << 10);
  const std::int64_t total = guard + whole_pages(bytes) + guard;
  void* mapped =
      mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  std::shared_ptr<unsigned char> pages(static_cast<unsigned char*>(mapped) + guard,
                                       [=](unsigned char*) { munmap(mapped, total); });
  if (mprotect(pages.get(), whole_pages(bytes), PROT_READ | PROT_WRITE) != 0) {
    throw std::bad_alloc();
  }
  return pages;
}

Block::Block(ixjit::Runtime runtime, const std::vector<unsigned char>& image)
    : runtime_(std::move(runtime)), bytes_(image.size()) {
  if (runtime_.device() == ixjit::Device::cpu()) {
    memory_ = map_guarded_pages(std::ssize(image));
  } else {
    const ixjit::Tensor tensor = runtime_.allocate({ixjit::DType::u8, {std::ssize(image)}});
    memory_ = {tensor.owner(), static_cast<unsigned char*>(tensor.data())};
  }
  runtime_.copy_bytes(data(), image.data(), bytes_);
}

std::vector<unsigned char> Block::image() const {
  std::vector<unsigned char> bytes(bytes_);
  runtime_.copy_bytes(bytes.data(), data(), bytes_);
  return bytes;
}

}  // namespace support
