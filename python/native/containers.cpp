#include "containers.hpp"

#include <utility>

namespace ixjit::python {

Argument Containers::pack(nb::handle returned, const std::function<Argument(nb::handle)>& leaf,
                          int depth) {
  PyObject* object = returned.ptr();
  const bool is_dict = PyDict_Check(object);
  if (!is_dict && !PyList_Check(object) && !PyTuple_Check(object)) return leaf(returned);

  std::vector<Argument> items;
  for (const nb::handle item : is_dict ? checked(PyMapping_Values(object)) : nb::borrow(returned)) {
    items.push_back(pack(item, leaf, deeper(depth)));
  }
  if (PyList_CheckExact(object)) return Argument::list(std::move(items));
  if (is_subclassed(object) && !is_named_tuple(object)) {
    call_hook(package_attribute("_containers", "check_returned"), nb::make_tuple(returned));
    const nb::object keys = is_dict ? checked(PyMapping_Keys(object)) : nb::none();
    items.push_back(tag_for(nb::make_tuple(returned.type(), keys)));
  } else if (is_dict) {
    items.push_back(tag_for(checked(PyMapping_Keys(object))));
  } else {
    items.push_back(is_named_tuple(object) ? tag_for(nb::borrow(returned.type()))
                                           : Argument::list({}));
  }
  return Argument::tuple(std::move(items));
}

Argument Containers::tag_for(nb::object form) {
  std::size_t at = 0;
  while (at < forms_.size() && !forms_[at].equal(form)) ++at;
  if (at == forms_.size()) forms_.push_back(std::move(form));
  return Argument::list(std::vector<Argument>(at + 1, none));
}

nb::object Containers::unpack(const Nesting& nesting, const std::function<nb::object()>& next,
                              std::span<const Leaf> operands) const {
  if (nesting.kind == Argument::Kind::none) return nb::none();
  if (nesting.kind == Argument::Kind::tensor) return next();
  const bool is_list = nesting.kind == Argument::Kind::list;
  nb::list items;
  for (const Nesting& item :
       std::span(nesting.items).first(nesting.items.size() - (is_list ? 0 : 1))) {
    items.append(unpack(item, next, operands));
  }
  if (is_list) return items;

  const std::size_t tag = nesting.items.back().items.size();
  if (tag == 0) return nb::tuple(items);
  const nb::object form = forms_[tag - 1];
  if (PyLong_Check(form.ptr())) return operands[nb::cast<std::size_t>(form)].object;
  if (PyType_Check(form.ptr())) return form.attr("_make")(items);
  const auto by = [&](nb::handle keys) {
    nb::dict keyed;
    for (std::size_t at = 0; at < items.size(); ++at) keyed[nb::object(keys[at])] = items[at];
    return keyed;
  };
  if (PyList_Check(form.ptr())) return by(form);
  const nb::object keys = form[1];
  return keys.is_none() ? form[0](items) : form[0](by(keys));
}

int Containers::traverse(visitproc visit, void* arg) const {
  for (const nb::object& form : forms_) Py_VISIT(form.ptr());
  return 0;
}

}  // namespace ixjit::python
