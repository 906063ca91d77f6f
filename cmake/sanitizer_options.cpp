// Linked into every program of a sanitized build, so that each runs right however it is started.

extern "C" {

// LLVM is not instrumented, but its inline functions are once we include them, so the marks that
// they put on containers and arenas go stale. A failed allocation must reach our own error path.
// A report's exit status is one that the ixjit command never gives.
__attribute__((visibility("default"))) const char* __asan_default_options() {
  return "detect_container_overflow=0:allow_user_poisoning=0:allocator_may_return_null=1:"
         "exitcode=99";
}

__attribute__((visibility("default"))) const char* __ubsan_default_options() {
  return "print_stacktrace=1:exitcode=99";
}
}
