#pragma once

#include <cstddef>
#include <new>

namespace ixjit {

/// What an entry point makes of `std::bad_alloc`. It needs no memory of its own.
[[noreturn]] void fail_out_of_memory();

/// Fails in that way unless the process may still allocate so many bytes.
void require_free_memory(std::size_t bytes);

}  // namespace ixjit
