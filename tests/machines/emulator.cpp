#include "tests/machines/emulator.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <mutex>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>
#include <vector>

namespace machines {
namespace {

constexpr std::size_t page_bytes = 4096;
using Page = std::array<unsigned char, page_bytes>;

/// qemu adds this to each address, modulo 2^64. Ours then never meet those of its own memory.
constexpr const char* guest_base = "-0x100000000000";

/// A routine cannot throw, so this ends the test as a native kernel's fault would.
[[noreturn]] void crash(const std::string& why) {
  fmt::print(stderr, "emulated AArch64 code: {}\n", why);
  std::abort();
}

/// The process of runner.c.
class Runner {
 public:
  Runner() {
    std::vector<std::string> words{QEMU_AARCH64, "-B", guest_base, AARCH64_RUNNER};
    for (const auto& [name, address] : ixjit::cpu::imports()) {
      words.insert(words.end(), {name, fmt::format("{}", address)});
    }
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);

    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) crash("no socket");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    if (posix_spawn(nullptr, arguments[0], &actions, nullptr, arguments.data(), environ) != 0) {
      crash("qemu did not start");
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
  }

  /// A routine's address, then its arguments.
  void call(const std::array<void*, 5>& words) {
    const std::lock_guard lock(mutex_);
    send(words);
    std::deque<std::pair<unsigned char*, Page>> lent;
    for (unsigned char* page = nullptr; (page = receive<unsigned char*>()) != MAP_FAILED;) {
      send(lent.emplace_back(page, read_page(page)).second);
    }
    // Our own stack and heap move on meanwhile, so only the bytes that it changed are taken back.
    for (const auto& [page, before] : lent) {
      const Page after = receive<Page>();
      if (after == before) continue;
      for (std::size_t at = 0; at < page_bytes; ++at) {
        if (after[at] != before[at]) page[at] = after[at];
      }
    }
  }

 private:
  /// Through the kernel, which refuses a guard page, and which no sanitizer watches.
  static Page read_page(void* address) {
    Page page;
    const iovec to{page.data(), page_bytes};
    const iovec from{address, page_bytes};
    if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != page_bytes) {
      crash(fmt::format("it touched the page at {}, where there is no memory", address));
    }
    return page;
  }

  template <class T>
  void send(const T& value) const {
    if (::send(socket_, &value, sizeof(T), MSG_NOSIGNAL) != sizeof(T)) crash("qemu has ended");
  }

  template <class T>
  T receive() const {
    T value;
    if (recv(socket_, static_cast<void*>(&value), sizeof(T), MSG_WAITALL) != sizeof(T)) {
      crash("qemu has ended");
    }
    return value;
  }

  std::mutex mutex_;
  int socket_;
};

void call_emulated(void* arguments, void* bases, void* box, void* bad, void* routine) {
  static Runner runner;
  runner.call({routine, arguments, bases, box, bad});
}

/// An Entry has no room for a closure, so this is x86-64 code that adds the fifth argument.
struct [[gnu::packed]] Thunk {
  std::array<unsigned char, 2> move_to_r8{0x49, 0xb8};
  void* routine;
  std::array<unsigned char, 2> move_to_rax{0x48, 0xb8};
  decltype(&call_emulated) callee = call_emulated;
  std::array<unsigned char, 2> jump_to_rax{0xff, 0xe0};
};

class EmulatedObject final : public ixjit::cpu::LoadedObject {
 public:
  /// Each linker takes about half of them.
  explicit EmulatedObject(const std::string& object)
      : linked_(ixjit::digest_of(object).low % 2 == 0 ? ixjit::cpu::load_object(object)
                                                      : ixjit::cpu::map_object(object)) {}
  EmulatedObject(const EmulatedObject&) = delete;
  EmulatedObject& operator=(const EmulatedObject&) = delete;
  ~EmulatedObject() override {
    for (void* thunk : thunks_) munmap(thunk, sizeof(Thunk));
  }

  void* find(std::string_view function) const override {
    void* code = mmap(nullptr, sizeof(Thunk), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(code != MAP_FAILED);
    return thunks_.emplace_back(new (code) Thunk{.routine = linked_->find(function)});
  }

 private:
  std::shared_ptr<const LoadedObject> linked_;
  mutable std::vector<void*> thunks_;
};

}  // namespace

bool emulator_is_ready() {
  if (access(QEMU_AARCH64, X_OK) == 0 && access(AARCH64_RUNNER, X_OK) == 0) return true;
  const std::string lack =
      "AArch64 kernels need qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross";
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::strcmp(ci, "true") == 0) FAIL(lack);
  MESSAGE("skipped: ", lack);
  return false;
}

std::shared_ptr<const ixjit::cpu::LoadedObject> load_emulated(const std::string& object) {
  return std::make_shared<EmulatedObject>(object);
}

}  // namespace machines
