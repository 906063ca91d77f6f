// Each fault of the disk is made for real, and must cost at most a compile.

#include "jit/cache_folder.hpp"

#include <csignal>
#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <vector>

#include "tests/jit/mock_kernels.hpp"
#include "tests/jit/sandbox.hpp"

using namespace ixjit;
using mock::cached_in;
using mock::compiles_for;

namespace {

constexpr uid_t nobody = 65534;

std::uintmax_t bytes_in(const sandbox::Folder& folder) {
  std::uintmax_t bytes = 0;
  for (const std::string& file : folder.files()) bytes += std::filesystem::file_size(file);
  return bytes;
}

/// Permissions do not bind root.
bool become_ordinary_user() { return geteuid() != 0 || setuid(nobody) == 0; }

/// Puts a disk of two pages on `path`, which only this process sees.
bool mount_tiny_disk(const std::string& path) {
  const std::string user = "0 " + std::to_string(geteuid()) + " 1";
  const std::string group = "0 " + std::to_string(getegid()) + " 1";
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
  sandbox::write_file("/proc/self/setgroups", "deny");
  sandbox::write_file("/proc/self/uid_map", user);
  sandbox::write_file("/proc/self/gid_map", group);
  return mount("none", path.c_str(), "tmpfs", 0, "size=8k,mode=755") == 0;
}

}  // namespace

TEST_CASE("a second process compiles nothing that the first compiled") {
  const sandbox::Folder folder;
  const RuntimeOptions options = cached_in(folder / "made/on/demand");
  CHECK(sandbox::run_child([&] { return compiles_for(options, 1, 5); }) == 5);
  CHECK(compiles_for(options, 1, 5) == 0);
  CHECK(compiles_for(cached_in(*options.cache_dir, 0), 1, 5) == 5);
}

TEST_CASE("a damaged entry costs one compile, which repairs it") {
  const sandbox::Folder folder;
  const RuntimeOptions options = cached_in(folder.path());
  compiles_for(options, 2, 2);
  const std::string other = *folder.files().begin();
  const std::string foreign = sandbox::read_file(other);
  std::filesystem::remove(other);
  compiles_for(options, 1, 1);
  const std::string path = *folder.files().begin();
  const std::string whole = sandbox::read_file(path);
  std::string altered = whole;
  altered[whole.size() - 9] = '!';

  for (const std::string& bytes :
       {std::string(), whole.substr(0, 700), altered, foreign, std::string("#!/bin/sh\n")}) {
    sandbox::write_file(path, bytes);
    CHECK(compiles_for(options, 1, 1) == 1);
    CHECK(compiles_for(options, 1, 1) == 0);
  }
  std::filesystem::remove(path);
  REQUIRE(mkfifo(path.c_str(), 0644) == 0);
  CHECK(compiles_for(options, 1, 1) == 1);
  CHECK(compiles_for(options, 1, 1) == 0);
  std::filesystem::remove(path);
  std::filesystem::create_directory(path);
  CHECK(compiles_for(options, 1, 1) == 1);
  CHECK(folder.files().size() == 1);
}

TEST_CASE("a whole entry that does not load is compiled anew") {
  const sandbox::Folder folder;
  KernelRecipe stale = mock::recipe(1);
  stale.compile = [] { return CompiledKernel{"stale"}; };
  KernelCache(cached_in(folder.path())).get(stale);
  KernelRecipe strict = mock::recipe(1);
  strict.load = [](const std::string& binary) {
    if (binary == "stale") throw Error(ErrorKind::runtime, "cannot load");
    return std::make_shared<mock::Code>(binary);
  };
  KernelCache(cached_in(folder.path())).get(strict);
  CHECK(compiles_for(cached_in(folder.path()), 1, 1) == 0);
}

TEST_CASE("with no folder, or a file in its place, kernels are compiled") {
  const sandbox::Folder folder;
  sandbox::write_file(folder / "file", "mine");
  for (const std::string& path : {std::string(), folder / "file", folder / "file/below"}) {
    CHECK(compiles_for(cached_in(path), 1, 2) == 2);
    CHECK(!CacheFolder(path, 1000).why_unused().empty());
  }
  CHECK(sandbox::read_file(folder / "file") == "mine");
}

TEST_CASE("a read-only cache serves what it has") {
  const sandbox::Folder folder;
  const mode_t mask = umask(022);
  compiles_for(cached_in(folder.path()), 1, 3);
  umask(mask);
  chmod(folder.path().c_str(), 0555);
  CHECK(sandbox::run_child([&] {
          return become_ordinary_user() ? compiles_for(cached_in(folder.path()), 1, 4) : -1;
        }) == 1);
  CHECK(folder.files().size() == 3);
}

TEST_CASE("code that someone else could have written is not loaded") {
  const sandbox::Folder folder;
  const RuntimeOptions options = cached_in(folder.path());
  compiles_for(options, 1, 1);
  for (const mode_t mode : {0770U, 0707U, 01777U}) {
    chmod(folder.path().c_str(), mode);
    CHECK(compiles_for(options, 1, 2) == 2);
    CHECK(folder.files().size() == 1);
  }
  chmod(folder.path().c_str(), 0700);
  CHECK(compiles_for(options, 1, 1) == 0);
  chmod(folder.files().begin()->c_str(), 0666);
  CHECK(compiles_for(options, 1, 1) == 1);
  if (chown(folder.path().c_str(), nobody, nobody) == 0) CHECK(compiles_for(options, 1, 1) == 1);
}

TEST_CASE("a full disk costs a compile and leaves no partial file") {
  constexpr int cannot_mount = 77;
  const sandbox::Folder folder;
  const auto overfill = [&] {
    KernelCache cache(cached_in(folder.path()));
    const bool served = mock::serves(cache, 1) && mock::serves(cache, 2, 100000);
    return served && folder.files().size() == 1 ? 0 : 1;
  };
  const int status = sandbox::run_child(
      [&] { return mount_tiny_disk(folder.path()) ? overfill() : cannot_mount; });
  if (status == cannot_mount) {
    MESSAGE("this system lets no test mount a small disk, so only a quota is tried");
  } else {
    CHECK(status == 0);
  }
  CHECK(sandbox::run_child([&] {
          const rlimit quota{5000, 5000};
          return setrlimit(RLIMIT_FSIZE, &quota) == 0 ? overfill() : 1;
        }) == 0);
}

TEST_CASE("a writer that is killed half way leaves nothing that is read, nor for long") {
  int ending = SIGKILL;
  SUBCASE("by Ctrl-C, it leaves no partial file at all") { ending = SIGINT; }
  SUBCASE("nor by SIGTERM") { ending = SIGTERM; }
  SUBCASE("SIGKILL cannot be put off") {}
  constexpr std::size_t padding = 4 << 20;
  const sandbox::Folder folder;
  const CacheFolder cache(folder.path(), 1 << 30);
  const auto has_partial = [&] {
    return std::ranges::any_of(cache.files(),
                               [](const CacheFolder::File& file) { return !file.key; });
  };
  const pid_t writer = sandbox::start_child([&]() -> int {
    std::signal(ending, SIG_DFL);
    const StoredKernel kernel{.compiled = {mock::binary_of(1, padding)}};
    while (true) cache.store(kernel);
  });
  do {  // Stop it first, so that it cannot finish between the look and the kill.
    kill(writer, SIGCONT);
    usleep(500);
    kill(writer, SIGSTOP);
    int status = 0;
    waitpid(writer, &status, WUNTRACED);
    REQUIRE(WIFSTOPPED(status));
  } while (!has_partial());
  kill(writer, ending);
  kill(writer, SIGCONT);
  CHECK(sandbox::wait_for(writer) == -ending);

  const ReadEntry entry = cache.load({});
  const auto* fault = std::get_if<EntryFault>(&entry);
  CHECK((fault == nullptr || fault->kind == EntryFault::Kind::absent));
  cache.trim(0);
  // For all that anyone knows, it is still being written.
  CHECK(has_partial() == (ending == SIGKILL));
  for (const std::string& file : folder.files()) {
    std::filesystem::last_write_time(
        file, std::filesystem::last_write_time(file) - std::chrono::hours(1));
  }
  cache.trim(1 << 30);
  CHECK(folder.files().empty());
}

TEST_CASE("sixteen processes that race all get right code, and leave whole entries") {
  for (const std::uint64_t bound : {std::uint64_t{1} << 30, std::uint64_t{20000}}) {
    const sandbox::Folder folder;
    const RuntimeOptions options = cached_in(folder / "cache", bound);
    std::vector<pid_t> racers;
    for (int racer = 0; racer < 16; ++racer) {
      racers.push_back(
          sandbox::start_child([&] { return compiles_for(options, 1, 40) < 0 ? 1 : 0; }));
    }
    for (const pid_t racer : racers) CHECK(sandbox::wait_for(racer) == 0);
    const CacheFolder cache(*options.cache_dir, bound);
    std::uint64_t bytes = 0;
    for (const CacheFolder::File& file : cache.files()) {
      REQUIRE(file.key.has_value());
      CHECK(std::holds_alternative<StoredKernel>(cache.inspect(*file.key)));
      bytes += file.bytes;
    }
    CHECK(bytes <= bound);
    if (bound > 1 << 20) CHECK(compiles_for(options, 1, 40) == 0);
  }
}

TEST_CASE("the folder stays within its bound, and keeps what is used") {
  const sandbox::Folder folder;
  const RuntimeOptions options = cached_in(folder.path(), 20000);
  compiles_for(options, 0, 0);
  for (int id = 1; id <= 60; ++id) {
    CHECK(compiles_for(options, id, id) == 1);
    CHECK(compiles_for(options, 0, 0) == 0);
    CHECK(bytes_in(folder) <= 20000);
  }
  CHECK(compiles_for(options, 51, 60) == 0);
  CHECK(compiles_for(options, 1, 1) == 1);

  KernelCache cache(options);
  CHECK(mock::serves(cache, 99, 30000));
  CHECK(compiles_for(options, 51, 60) == 0);  // one that cannot fit evicts nothing
}

TEST_CASE("a bound that is too large to check at each store still holds") {
  constexpr std::uint64_t bound = 500000;
  const sandbox::Folder folder;
  for (int first = 0; first < 1000; first += 100) {
    compiles_for(cached_in(folder.path(), bound), first, first + 99);
    CHECK(bytes_in(folder) <= bound);
  }
  CHECK(bytes_in(folder) > bound / 2);
}

TEST_CASE("records count towards the bound, and the least recently used goes first") {
  const sandbox::Folder path;
  const CacheFolder folder(path.path(), 4096);
  const std::string bytes(1000, 'r');
  for (std::uint64_t record = 1; record <= 10; ++record) {
    folder.store_record({0, record}, bytes);
    CHECK(folder.load_record({0, 1}) == bytes);
  }
  CHECK(path.files().size() == 3);
  CHECK(folder.load_record({0, 10}) == bytes);
  CHECK(folder.load_record({0, 2}).empty());
}
