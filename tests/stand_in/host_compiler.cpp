#include "tests/stand_in/host_compiler.hpp"

#include <array>
#include <cstdio>
#include <spawn.h>
#include <string_view>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>
#include <vector>

#include "tests/stand_in/built_files.hpp"

namespace stand_in {
namespace {

/// All that changes in a kernel's source: two PTX instructions, and a parameter that is not copied.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> respellings = {{
    {R"(asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)))", "x = hooks->f16_to_f32(h)"},
    {R"(asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)))", "h = hooks->f32_to_f16(x)"},
    {" table) {", "& table) {"},
}};

/// Chosen for the time that a compile takes, which is most of a test's.
constexpr std::array host_flags = {"-std=c++17",
                                   "-O0",
                                   "-w",
                                   "-pipe",
                                   "-shared",
                                   "-fPIC",
                                   "-nostdlib",
                                   "-ffp-contract=off",
                                   "-fno-exceptions",
                                   "-fno-stack-protector",
                                   "-fno-asynchronous-unwind-tables",
                                   "-fsanitize=alignment,bounds",
                                   "-Wl,-Bsymbolic"};

bool succeeds(std::vector<const char*> command) {
  command.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, command[0], nullptr, nullptr, const_cast<char**>(command.data()),
                   environ) != 0) {
    std::fprintf(stderr, "the CUDA stand-in cannot run %s\n", command[0]);
    return false;
  }
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

std::optional<std::string> compile_for_host(std::string source, const std::string& kernel_name,
                                            bool is_watched) {
  static const std::string language =
      read_file(STAND_IN_SOURCE_DIR "/hooks.hpp").value_or("") +
      read_file(STAND_IN_SOURCE_DIR "/cuda_language.inc").value_or("");
  for (const auto& [device, host] : respellings) {
    for (auto at = source.find(device); at != std::string::npos;
         at = source.find(device, at + host.size())) {
      source.replace(at, device.size(), host);
    }
  }
  source = language + source + R"(
extern "C" StandInKernel stand_in_kernel(StandInHooks* given) {
  hooks = given;
  return describe_kernel<)" +
           kernel_name + ">(" + kernel_name + ");\n}";

  std::vector<const char*> flags(host_flags.begin(), host_flags.end());
  if (is_watched) flags.insert(flags.end(), {"-fsanitize=thread", "-DSTAND_IN_WATCHES"});
  std::string recipe = source;
  for (const char* flag : flags) recipe += flag;
  std::string library = built_file(recipe, ".so");
  if (access(library.c_str(), R_OK) == 0) return library;

  const std::string file = built_file(recipe, ".cpp");
  const std::string draft = draft_of(library);
  write_file(file, source);
  std::vector<const char*> command = {"c++", file.c_str(), "-o", draft.c_str()};
  command.insert(command.end(), flags.begin(), flags.end());
  if (source.find("__int128") != std::string::npos) command.push_back("-lgcc");
  if (!succeeds(command) || std::rename(draft.c_str(), library.c_str()) != 0) return std::nullopt;
  return library;
}

}  // namespace stand_in
