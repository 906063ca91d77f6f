#pragma once

// The device under test. It is the CPU, unless IXJIT_TEST_DEVICE names another, such as `cuda`.

#include <cstdint>
#include <ixjit/runtime.hpp>
#include <memory>
#include <string>
#include <vector>

#include "base/cpu_target.hpp"

namespace support {

struct Target {
  std::string name;
  ixjit::Runtime runtime;
};

ixjit::Device tested_device();

inline bool testing_cpu() { return tested_device().kind == ixjit::Device::Kind::cpu; }

/// The device, set up in each way that changes its code. The first is what users get.
/// Those that matter most are listed twice, so that they are drawn more often.
const std::vector<Target>& targets();

/// IXJIT_THREADS, or else three, however many cores there are.
int tested_threads();

/// A runtime of its own, for a test that reads its counters or sets its threads.
ixjit::Runtime fresh_runtime(int threads = tested_threads());

/// Small tensors then take the paths of large ones: streaming stores, blocking and prefetch.
void shrink_caches(ixjit::CpuTarget& cpu);

/// Rounds up, to one page at least.
std::int64_t whole_pages(std::int64_t bytes);

/// Untouched host pages, which read as zero and cost nothing, between two that fault.
std::shared_ptr<unsigned char> map_guarded_pages(std::int64_t bytes);

/// Whole pages of a device's memory. On the CPU, a stray access beside them faults.
class Block {
 public:
  Block(ixjit::Runtime runtime, const std::vector<unsigned char>& image);

  unsigned char* data() const { return memory_.get(); }
  ixjit::Device device() const { return runtime_.device(); }
  std::vector<unsigned char> image() const;

 private:
  ixjit::Runtime runtime_;
  std::size_t bytes_;
  std::shared_ptr<unsigned char> memory_;
};

}  // namespace support
