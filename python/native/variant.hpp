#pragma once

#include <cstdint>
#include <forward_list>
#include <ixjit/function.hpp>
#include <string>
#include <vector>

#include "containers.hpp"

namespace ixjit::python {

/// A callable with its constants fixed.
struct Variant {
  std::string name;
  std::vector<std::string> operands;
  std::size_t first = 0;  ///< the input that comes first in the signature, whose library answers
  bool deterministic = true;
  bool makes_positions = false;  ///< whether a trace of it used `nonzero`, `compact` or `arange`
  std::size_t bytes = 0;         ///< what its traces keep, beside their plans
  Containers containers;

  /// Its Function for `device`.
  const Function& on(Device device);

  /// What those Functions keep.
  std::size_t plan_bytes() const;

  /// For Python's collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  std::forward_list<std::pair<Device, Function>> functions_;
};

}  // namespace ixjit::python
