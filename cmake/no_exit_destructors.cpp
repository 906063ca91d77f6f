// A kernel may be compiling in the background as the process exits, so the static objects of the
// library and of its LLVM are never destroyed. The linker sends their registrations here.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*owner*/) {
  return 0;
}
