#include "runtime/c/status.hpp"

#include <array>
#include <cxxabi.h>
#include <exception>
#include <ixjit/error.hpp>
#include <new>
#include <string_view>

namespace ixjit::c {
namespace {

/// Not a string: a failure to allocate must be reported too, and so must one in an exit handler,
/// which runs after the thread's objects are destroyed.
thread_local std::array<char, 2048> last_message;

ixjit_status remember(ixjit_status status, std::string_view message) {
  std::size_t length = message.copy(last_message.data(), last_message.size() - 1);
  const auto is_inside_character = [&] { return (message[length] & 0xc0) == 0x80; };
  while (length > 0 && length < message.size() && is_inside_character()) --length;
  last_message[length] = '\0';
  return status;
}

ixjit_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::index:
      return IXJIT_INDEX_ERROR;
    case ErrorKind::value:
      return IXJIT_VALUE_ERROR;
    case ErrorKind::type:
      return IXJIT_TYPE_ERROR;
    case ErrorKind::memory:
      return IXJIT_MEMORY_ERROR;
    case ErrorKind::runtime:
      break;
  }
  return IXJIT_RUNTIME_ERROR;
}

}  // namespace

ixjit_status status_of_exception() {
  try {
    throw;
  } catch (const Error& error) {
    return remember(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return remember(IXJIT_MEMORY_ERROR, "out of memory");
  } catch (const std::exception& error) {
    return remember(IXJIT_RUNTIME_ERROR, error.what());
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind&) {
    throw;  // the thread is exiting, and glibc aborts if that is stopped
#endif
  } catch (...) {
    return remember(IXJIT_RUNTIME_ERROR, "a callback threw an exception");
  }
}

}  // namespace ixjit::c

const char* ixjit_last_error() { return ixjit::c::last_message.data(); }
