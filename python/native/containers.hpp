#pragma once

// The containers in which a traced function returns its results, there and back.

#include <functional>
#include <ixjit/internal/calls.hpp>
#include <vector>

#include "arguments.hpp"

namespace ixjit::python {

/// The library remembers, with each plan, how results nest in lists and tuples. Dicts and named
/// tuples ride along: every tuple is given a last item, a list of Nones, whose length picks one of
/// the forms that are kept here: a dict's keys, a named tuple's class, another class with its keys,
/// or an operand's number.
class Containers {
 public:
  /// `leaf` converts all that is not a container.
  Argument pack(nb::handle returned, const std::function<Argument(nb::handle)>& leaf,
                int depth = 0);

  /// Stands for an operand that is returned as it is.
  Argument operand(std::size_t index) { return Argument::tuple({tag_for(nb::int_(index))}); }

  /// `next` gives each tensor in turn.
  nb::object unpack(const Nesting& nesting, const std::function<nb::object()>& next,
                    std::span<const Leaf> operands) const;

  /// For Python's collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  Argument tag_for(nb::object form);

  std::vector<nb::object> forms_;  ///< from length 1 on
};

}  // namespace ixjit::python
