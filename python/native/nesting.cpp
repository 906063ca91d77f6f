// Taking the tensors out of nested arguments or results, and putting others in their places.

#include <ixjit/tensor.hpp>

#include "arguments.hpp"
#include "classes.hpp"

namespace ixjit::python {
namespace {

nb::tuple take_tensors(nb::handle nested) {
  static const nb::handle placeholder = nb::cast(TensorType{DType::boolean, {}}).release();
  nb::list tensors;
  const nb::object emptied = map_arguments(nb::make_tuple(nested), [&](nb::handle tensor) {
    tensors.append(tensor);
    return nb::borrow(placeholder);
  });
  return nb::make_tuple(tensors, emptied[0]);
}

/// Those that a call would pass, with each one's class in its place.
nb::tuple take_numbers(nb::handle nested) {
  nb::list numbers;
  const auto take = [&](nb::handle number) {
    numbers.append(number);
    return nb::borrow(number.type());
  };
  const auto keep = [](nb::handle tensor) { return nb::borrow(tensor); };
  const nb::object emptied = map_arguments(nb::make_tuple(nb::make_tuple(nested)), keep, take);
  return nb::make_tuple(numbers, emptied[0][0]);
}

nb::object put_tensors(nb::handle emptied, const nb::sequence& tensors) {
  std::size_t next = 0;
  return map_arguments(nb::make_tuple(emptied),
                       [&](nb::handle) -> nb::object { return tensors[next++]; })[0];
}

}  // namespace

void bind_nesting(nb::module_& module) {
  module.def("take_tensors", take_tensors, nb::arg().none());
  module.def("take_numbers", take_numbers, nb::arg().none());
  module.def("put_tensors", put_tensors, nb::arg().none(), nb::arg());
}

}  // namespace ixjit::python
