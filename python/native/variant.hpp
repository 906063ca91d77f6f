#pragma once

#include <cstddef>
#include <forward_list>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <memory>
#include <string>
#include <vector>

#include "containers.hpp"
#include "watch.hpp"

namespace ixjit::python {

/// The traces of a variant that saw the same captured state.
struct Version {
  std::shared_ptr<Watch> watch = std::make_shared<Watch>();
  std::forward_list<std::pair<Device, Function>> functions;

  /// Null if it has had no call there.
  const Function* function_on(Device device) const;
};

/// A callable with its constants fixed.
struct Variant {
  std::string name;
  std::vector<std::string> operands;
  Identity identity;
  std::vector<nb::object> classes;  ///< the operands', whose addresses are in its key
  std::size_t first = 0;  ///< the input that comes first in the signature, whose library answers
  bool deterministic = true;
  bool makes_positions = false;  ///< whether a trace of it used `nonzero`, `compact` or `arange`
  Containers containers;

  /// The one for the captured state as it is now, made if there is none.
  std::shared_ptr<Version> current();

  const Function& function_of(Version& version, Device device) const;

  /// What its versions keep.
  std::size_t bytes() const;

  /// For Python's collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  std::vector<std::shared_ptr<Version>> versions_;  ///< the latest to hold first
};

}  // namespace ixjit::python
