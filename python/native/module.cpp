#include "classes.hpp"
#include "gil.hpp"
#include "numpy.hpp"
#include "runtimes.hpp"

NB_MODULE(_native, module) {
  using namespace ixjit::python;

  // What a daemon thread or the default runtime still holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& exception, void* /*payload*/) {
    try {
      std::rethrow_exception(exception);
    } catch (const ixjit::Error&) {
      raise_in_python(exception);
    }
  });
  finish_long_work_at_exit();
  import_numpy();

  bind_tensor(module);
  bind_plan(module);
  bind_operations(module);
  bind_callable(module);
  bind_runtimes(module);
  bind_nesting(module);
  bind_observe(module);
  bind_recorded(module);
  bind_sizes(module);
  bind_listing(module);
}
