#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "codegen/cuda/emit/source.hpp"

namespace ixjit::cuda {

struct Launch;

/// What NVRTC compiles at once: one kernel, or the few that the passes of one schedule launch.
class Module {
 public:
  /// Takes in the kernel of `launch`, unless it has it already.
  void add(const Launch& launch);

  Digest key() const;
  /// The names of its kernels' schedules.
  std::string schedules() const;
  std::string source() const;

 private:
  struct Kernel {
    std::string schedule;
    std::string name;
    Digest key;
    std::function<void(Source&)> emit;
    bool checks;
    bool loads_in_a_loop;
    std::size_t capacity;
    std::size_t row_pointers;
    std::size_t row_numbers;

    std::string source() const;
  };

  std::vector<Kernel> kernels_;
};

}  // namespace ixjit::cuda
