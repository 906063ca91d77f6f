#include "runtime/options.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <ixjit/internal/settings.hpp>
#include <unistd.h>

#include "base/allowance.hpp"
#include "base/fail.hpp"
#include "jit/kernel_cache.hpp"

namespace ixjit {
namespace {

constexpr std::uint64_t default_cache_size = std::uint64_t{1} << 30;

/// More than any machine has cores; a larger number is a mistake that would exhaust the process.
constexpr int most_threads = 4096;

/// An empty variable counts as unset.
std::optional<std::string> variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

std::string lower_case(std::string_view text) {
  std::string lowered;
  for (const unsigned char letter : text) lowered += static_cast<char>(std::tolower(letter));
  return lowered;
}

std::string default_cache_dir() {
  if (const auto named = variable("IXJIT_CACHE_DIR")) return *named;
  const auto caches = variable("XDG_CACHE_HOME");
  if (caches && caches->front() == '/') return *caches + "/ixjit";
  const auto home = variable("HOME");
  return home ? *home + "/.cache/ixjit" : "";
}

/// The program may change its working folder later.
std::string made_absolute(const std::string& path) {
  std::array<char, PATH_MAX> here{};
  if (path.empty() || path.front() == '/' || getcwd(here.data(), here.size()) == nullptr) {
    return path;
  }
  return fmt::format("{}/{}", here.data(), path);
}

std::uint64_t default_cache_bound() {
  const auto text = variable("IXJIT_CACHE_SIZE");
  try {
    return text ? parse_size(*text) : default_cache_size;
  } catch (const Error& error) {
    fail(ErrorKind::value, "IXJIT_CACHE_SIZE: {}", error.what());
  }
}

int default_threads() {
  const auto text = variable("IXJIT_THREADS");
  if (!text) return std::min(available_threads(), most_threads);
  int threads = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, threads).ptr != end || threads < 1 ||
      threads > most_threads) {
    fail(ErrorKind::value, "IXJIT_THREADS is '{}'; it must be a whole number from 1 to {}", *text,
         most_threads);
  }
  return threads;
}

bool default_log() {
  const std::string text = variable("IXJIT_LOG").value_or("0");
  const std::string word = lower_case(text);
  if (word == "1" || word == "true" || word == "on" || word == "yes") return true;
  if (word == "0" || word == "false" || word == "off" || word == "no") return false;
  fail(ErrorKind::value, "IXJIT_LOG is '{}'; it must be 1 or 0", text);
}

/// The power of two that "", "B", "M", "MB" or "MiB" stands for.
std::optional<int> shift_of_unit(const std::string& unit) {
  if (unit.empty() || unit == "b") return 0;
  const std::size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string rest = unit.substr(1);
  if (prefix == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return {};
  return 10 * (static_cast<int>(prefix) + 1);
}

}  // namespace

std::uint64_t internal::parse_size(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  std::string_view unit = text.substr(digits.size());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const std::optional<int> shift = shift_of_unit(lower_case(unit));
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (!shift || error != std::errc() || end != digits.data() + digits.size()) {
    fail(ErrorKind::value, "'{}' is not a size; write one as 0, 4096, 64K, 500M or 1.5G", text);
  }
  const double bytes = number * static_cast<double>(std::uint64_t{1} << *shift);
  if (bytes >= 0x1p63) fail(ErrorKind::value, "the size '{}' does not fit in 63 bits", text);
  return static_cast<std::uint64_t>(bytes);
}

RuntimeOptions complete(RuntimeOptions options) {
  options.cache_dir = made_absolute(options.cache_dir ? *options.cache_dir : default_cache_dir());
  if (!options.cache_size) options.cache_size = default_cache_bound();
  if (!options.threads) options.threads = default_threads();
  if (!options.cpu) options.cpu = variable("IXJIT_CPU");
  if (!options.log) options.log = default_log();
  if (!options.compile) options.compile = variable("IXJIT_COMPILE").value_or("wait");
  if (!options.record) options.record = variable("IXJIT_RECORD");
  if (!options.bundle) options.bundle = variable("IXJIT_BUNDLE");
  for (std::optional<std::string>* path : {&options.record, &options.bundle}) {
    *path = made_absolute(path->value_or(""));
  }
  const bool has_compiler = IXJIT_WITH_LLVM != 0 || options.device.kind != Device::Kind::cpu;
  if (parse_policy(*options.compile) != CompilePolicy::error && !has_compiler) {
    options.compile = "never";
  }
  if (*options.threads < 1 || *options.threads > most_threads) {
    fail(ErrorKind::value, "threads is {}; it must be from 1 to {}", *options.threads,
         most_threads);
  }
  if (options.device.kind == Device::Kind::cpu) options.device = Device::cpu();
  return options;
}

}  // namespace ixjit
