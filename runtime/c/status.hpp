#pragma once

#include <ixjit/ixjit.h>

namespace ixjit::c {

/// In a handler: the status of the exception, whose message becomes the thread's last.
ixjit_status status_of_exception();

/// Runs the body of a C function.
template <class Body>
ixjit_status guarded(const Body& body) {
  try {
    body();
    return IXJIT_OK;
  } catch (...) {
    return status_of_exception();
  }
}

}  // namespace ixjit::c
