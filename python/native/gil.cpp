#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <nanobind/nanobind.h>
#include <pthread.h>
#include <thread>
#include <utility>

namespace ixjit::python {
namespace {

std::atomic<int> threads_in_long_work = 0;

}  // namespace

void Gil::drop() {
  if (dropped_ != nullptr) return;
  ++threads_in_long_work;
  dropped_ = PyEval_SaveThread();
}

void Gil::take_back() {
  --threads_in_long_work;
  sleeping_if_python_ends([&] { PyEval_RestoreThread(std::exchange(dropped_, nullptr)); });
}

void check_signals() {
  if (gettid() != getpid()) return;  // only the main thread handles them
  const nanobind::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

void finish_long_work_at_exit() {
  pthread_atfork(nullptr, nullptr, [] { threads_in_long_work = 0; });
  Py_AtExit([] {
    // A thread that stopped in a trace may hold what another waits for, so the wait has an end.
    constexpr int most_milliseconds = 5000;
    for (int waited = 0; threads_in_long_work > 0 && waited < most_milliseconds; ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
}

}  // namespace ixjit::python
