#include "runtime/options.hpp"

#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <ixjit/internal/settings.hpp>

#include "base/allowance.hpp"

using namespace ixjit;

namespace {

/// Sets a variable, or with null unsets it, until the end of the scope.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set(value);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { set(before_ ? before_->c_str() : nullptr); }

 private:
  void set(const char* value) { value != nullptr ? setenv(name_, value, 1) : unsetenv(name_); }

  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace

TEST_CASE("sizes are in powers of 1,024") {
  CHECK(parse_size("0") == 0);
  CHECK(parse_size("4096") == 4096);
  CHECK(parse_size("64k") == 65536);
  CHECK(parse_size("500M") == 524288000);
  CHECK(parse_size("1.5 GiB") == 1610612736);
  for (const char* text : {"", "M", "-1", "1X", "1.2.3", "1e3", "5 M ", "9000000T", "."}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_size(text), Error);
  }
}

TEST_CASE("an option wins over its variable, and a variable over the default") {
  const Variable threads("IXJIT_THREADS", "7");
  const Variable size("IXJIT_CACHE_SIZE", "");
  const Variable log("IXJIT_LOG", "1");
  CHECK(complete({}).threads == 7);
  CHECK(complete({.threads = 2}).threads == 2);
  CHECK(complete({}).cache_size == 1U << 30);
  CHECK(complete({}).log == true);
  CHECK_THROWS_AS(complete({.threads = 0}), Error);
}

TEST_CASE("the cache folder follows XDG, and there may be none") {
  const Variable unnamed("IXJIT_CACHE_DIR", nullptr);
  const Variable relative("XDG_CACHE_HOME", "ignored");
  const Variable homeless("HOME", nullptr);
  CHECK(complete({}).cache_dir == "");
  const Variable home("HOME", "/home/ada");
  CHECK(complete({}).cache_dir == "/home/ada/.cache/ixjit");
  const Variable caches("XDG_CACHE_HOME", "/caches");
  CHECK(complete({}).cache_dir == "/caches/ixjit");
  const Variable named("IXJIT_CACHE_DIR", "here");
  CHECK(complete({}).cache_dir == (std::filesystem::current_path() / "here").string());
}

TEST_CASE("a bad variable is an error that names it") {
  for (const auto& [name, value] : {std::pair("IXJIT_THREADS", "0"),
                                    {"IXJIT_THREADS", "2x"},
                                    {"IXJIT_THREADS", "99999999999"},
                                    {"IXJIT_CACHE_SIZE", "big"},
                                    {"IXJIT_LOG", "loud"}}) {
    const Variable bad(name, value);
    CHECK_THROWS_WITH_AS(complete({}), doctest::Contains(name), Error);
  }
}
