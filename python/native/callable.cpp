#include "callable.hpp"

#include <array>
#include <cstddef>
#include <new>
#include <structmember.h>

#include "classes.hpp"

namespace ixjit::python {
namespace {

Callable& as_callable(PyObject* object) { return *reinterpret_cast<Callable*>(object); }

PyObject* call_with_vector(PyObject* self, PyObject* const* values, std::size_t flagged_count,
                           PyObject* names) {
  const auto count = static_cast<std::size_t>(PyVectorcall_NARGS(flagged_count) +
                                              (names != nullptr ? PyTuple_GET_SIZE(names) : 0));
  try {
    return run(as_callable(self), {values, count}, names).release().ptr();
  } catch (const std::exception&) {
    raise_in_python(std::current_exception());
    return nullptr;
  }
}

PyObject* make_callable(PyTypeObject* type, PyObject* /*args*/, PyObject* /*kwargs*/) {
  // Before 3.12, a class written in Python does not inherit this.
  if (type->tp_call == PyVectorcall_Call) type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  nb::object made = nb::steal(type->tp_alloc(type, 0));
  if (!made.is_valid()) return nullptr;
  Callable& self = as_callable(made.ptr());
  self.vectorcall = call_with_vector;
  self.dict = PyDict_New();
  self.variants = new (std::nothrow) Variants;
  if (self.dict == nullptr || self.variants == nullptr) return PyErr_NoMemory();
  return made.release().ptr();
}

PyObject* bind_to_instance(PyObject* object, PyObject* instance, PyObject* /*owner*/) {
  const Callable& self = as_callable(object);
  if (instance == nullptr || instance == Py_None || !self.binds) return Py_NewRef(object);
  PyObject* made = Py_TYPE(object)->tp_alloc(Py_TYPE(object), 0);
  if (made == nullptr) return nullptr;
  Callable& method = as_callable(made);
  method.vectorcall = self.vectorcall;
  method.dict = Py_XNewRef(self.dict);
  method.instance = Py_NewRef(instance);
  method.origin = Py_NewRef(object);
  method.variants = self.variants;
  method.takes_out = self.takes_out;
  method.runs_python = self.runs_python;
  return made;
}

int traverse_callable(PyObject* object, visitproc visit, void* arg) {
  const Callable& self = as_callable(object);
  Py_VISIT(Py_TYPE(object));
  Py_VISIT(self.dict);
  Py_VISIT(self.instance);
  Py_VISIT(self.origin);
  return self.origin == nullptr && self.variants != nullptr ? self.variants->traverse(visit, arg)
                                                            : 0;
}

int clear_callable(PyObject* object) {
  Callable& self = as_callable(object);
  Py_CLEAR(self.dict);
  Py_CLEAR(self.instance);
  if (self.origin == nullptr && self.variants != nullptr) self.variants->clear();
  return 0;
}

void deallocate_callable(PyObject* object) {
  Callable& self = as_callable(object);
  PyTypeObject* type = Py_TYPE(object);
  PyObject_GC_UnTrack(object);
  if (self.weak_references != nullptr) PyObject_ClearWeakRefs(object);
  clear_callable(object);
  if (self.origin == nullptr) delete self.variants;
  Py_XDECREF(self.origin);
  type->tp_free(object);
  Py_DECREF(type);
}

template <class Target>
PyType_Slot slot(int number, Target* target) {
  return {number, reinterpret_cast<void*>(target)};
}

}  // namespace

void bind_callable(nb::module_& module) {
  static std::array<PyMemberDef, 8> members{{
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Callable, vectorcall), READONLY},
      {"__dictoffset__", T_PYSSIZET, offsetof(Callable, dict), READONLY},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Callable, weak_references), READONLY},
      {"_instance", T_OBJECT, offsetof(Callable, instance), READONLY},
      {"_binds", T_BOOL, offsetof(Callable, binds)},
      {"_takes_out", T_BOOL, offsetof(Callable, takes_out)},
      {"_runs_python", T_BOOL, offsetof(Callable, runs_python)},
  }};
  static std::array<PyGetSetDef, 2> properties{{{"__dict__", PyObject_GenericGetDict}}};
  std::array slots{slot(Py_tp_new, make_callable),
                   slot(Py_tp_call, PyVectorcall_Call),
                   slot(Py_tp_descr_get, bind_to_instance),
                   slot(Py_tp_traverse, traverse_callable),
                   slot(Py_tp_clear, clear_callable),
                   slot(Py_tp_dealloc, deallocate_callable),
                   slot(Py_tp_members, members.data()),
                   slot(Py_tp_getset, properties.data()),
                   PyType_Slot{}};
  PyType_Spec spec{
      "ixjit._native.Callable", sizeof(Callable), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
      slots.data()};
  module.attr("Callable") = checked(PyType_FromSpec(&spec));

  // A subclass keeps its own `__call__` and `__get__`, but the interpreter passes them by.
  module.def("restore_slots", [](const nb::type_object& subclass) {
    auto* type = reinterpret_cast<PyTypeObject*>(subclass.ptr());
    type->tp_call = PyVectorcall_Call;
    type->tp_descr_get = bind_to_instance;
  });
}

}  // namespace ixjit::python
