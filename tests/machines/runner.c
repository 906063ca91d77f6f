// The AArch64 half of the emulator (see emulator.hpp), which runs under qemu-user.
//
// It calls routines at the addresses that they have in the test's process. Nothing is mapped there,
// so each first touch of a page faults, and the handler fetches that page from the test. When the
// routine returns, every page goes back.
//
// Its arguments come in pairs: a C function that kernels may call, and its address in the test.

#define _GNU_SOURCE
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { page_bytes = 4096, most_pages = 1 << 20 };

static struct Import {
  const char* name;
  void* own;
  uintptr_t in_test;
} imports[] = {{"memcpy", memcpy}, {"memmove", memmove}, {"memset", memset}, {"fmod", fmod},
               {"fmodf", fmodf},   {"floor", floor},     {"floorf", floorf}, {NULL}};

static void* volatile pages[most_pages];
static volatile size_t page_count;

/// The test ends this program by hanging up.
static void receive(void* data, size_t bytes) {
  for (ssize_t done = 0; bytes > 0; data = (char*)data + done, bytes -= done) {
    if ((done = read(STDIN_FILENO, data, bytes)) <= 0) _exit(0);
  }
}

static void send(const void* data, size_t bytes) {
  if (write(STDIN_FILENO, data, bytes) != (ssize_t)bytes) _exit(1);
}

static void on_fault(int signal, siginfo_t* fault, void* context) {
  mcontext_t* registers = &((ucontext_t*)context)->uc_mcontext;
  for (const struct Import* import = imports; import->name; ++import) {
    if (registers->pc != import->in_test) continue;
    registers->pc = (uintptr_t)import->own;
    return;
  }
  void* page = (void*)((uintptr_t)fault->si_addr / page_bytes * page_bytes);
  send(&page, sizeof page);
  if (page_count == most_pages || mmap(page, page_bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
    _exit(1);
  }
  receive(page, page_bytes);
  pages[page_count++] = page;
}

int main(int count, char** words) {
  for (int at = 1; at < count; at += 2) {
    struct Import* import = imports;
    while (import->name && strcmp(import->name, words[at]) != 0) ++import;
    if (!import->name) return fprintf(stderr, "runner.c does not offer %s\n", words[at]);
    import->in_test = strtoull(words[at + 1], NULL, 0);
  }
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);

  for (;;) {
    struct {
      void (*routine)(void*, void*, void*, void*);
      void* arguments[4];
    } call;
    receive(&call, sizeof call);
    call.routine(call.arguments[0], call.arguments[1], call.arguments[2], call.arguments[3]);
    const uintptr_t returned = UINTPTR_MAX;
    send(&returned, sizeof returned);
    for (size_t page = 0; page < page_count; ++page) {
      send(pages[page], page_bytes);
      munmap(pages[page], page_bytes);
    }
    page_count = 0;
  }
}
