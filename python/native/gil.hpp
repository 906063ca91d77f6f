#pragma once

// Giving up Python's lock around long work, and living through the interpreter's exit.

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

namespace ixjit::python {

/// Runs a call of the C API that may wait for the GIL. Before 3.14, an exiting interpreter ends
/// such a daemon thread by unwinding it, which would run our destructors without the GIL.
template <class Work>
auto sleeping_if_python_ends(Work&& work) {
  try {
    return work();
  } catch (abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// The GIL during one call into the library: held until it is dropped, and held again at the end.
class Gil {
 public:
  Gil() = default;
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() { take(); }

  void drop();
  void take() {
    if (dropped_ != nullptr) take_back();
  }

  /// Holds the GIL for a callback from the library, and leaves it as it was found.
  class Held {
   public:
    explicit Held(Gil& gil) : gil_(gil), was_dropped_(gil.dropped_ != nullptr) { gil.take(); }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() {
      if (was_dropped_) gil_.drop();
    }

   private:
    Gil& gil_;
    bool was_dropped_;
  };

 private:
  void take_back();

  PyThreadState* dropped_ = nullptr;
};

/// A deleter of Python's objects, for a thread that may have dropped the GIL.
template <class Objects>
void delete_with_gil(Objects* objects) {
  const PyGILState_STATE before = sleeping_if_python_ends(PyGILState_Ensure);
  delete objects;
  PyGILState_Release(before);
}

/// Runs the handlers of the signals that have come, and throws what one raises, such as
/// KeyboardInterrupt. The GIL may be held or not.
void check_signals();

/// Makes the process wait, as it exits, for daemon threads that are still compiling or running:
/// static destructors would pull the compiler from under them.
void finish_long_work_at_exit();

}  // namespace ixjit::python
