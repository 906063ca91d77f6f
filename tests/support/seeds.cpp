#include "tests/support/seeds.hpp"

#include <array>
#include <csignal>
#include <cstdlib>
#include <doctest/doctest.h>
#include <unistd.h>

namespace support {
namespace {

std::optional<Int> from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? std::nullopt : std::optional<Int>(std::stoll(text));
}

/// While it lives, a crash on any thread prints a text before doctest reports it.
class LastWords {
 public:
  explicit LastWords(const std::string& text) {
    words = text + "\n";
    struct sigaction action{};
    action.sa_handler = speak;
    action.sa_flags = SA_ONSTACK;
    for (std::size_t k = 0; k < signals.size(); ++k) {
      sigaction(signals.at(k), &action, &previous.at(k));
    }
  }
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords() { restore(); }

  static void add(const std::string& text) { words += text + "\n"; }

 private:
  static void restore() {
    for (std::size_t k = 0; k < signals.size(); ++k) {
      sigaction(signals.at(k), &previous.at(k), nullptr);
    }
  }

  static void speak(int signal) {
    restore();
    if (write(STDERR_FILENO, words.data(), words.size()) >= 0) std::raise(signal);
  }

  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTERM};
  static inline std::array<struct sigaction, signals.size()> previous;
  static inline std::string words;
};

}  // namespace

void add_last_words(const std::string& text) { LastWords::add(text); }

void for_each_draw(const Recipe& recipe, Int count, const std::function<Verdict(Draw&)>& check) {
  const std::optional<Int> first = from_environment("IXJIT_TEST_SEED");
  count = from_environment("IXJIT_TEST_COUNT").value_or(first ? 1 : count);
  for (Int seed = first.value_or(1); count > 0; ++seed, --count) {
    Draw draw{
        Random(Random(seed).bits() + recipe.families.size() + recipe.families[0].size() * 16)};
    draw.trial = draw_trial(recipe, draw.random);
    draw.arrangement = arrange_randomly(draw.trial, draw.random);
    const std::string rerun =
        fmt::format("IXJIT_TEST_SEED={}\n{}", seed, describe(draw.trial, draw.arrangement));
    const LastWords last_words(rerun);
    const Verdict verdict = check(draw);
    CHECK_MESSAGE(!verdict.has_value(), fmt::format("{}\n{}", rerun, verdict.value_or("")));
  }
}

void check_draws(const Recipe& recipe, Int count, const std::vector<Target>& on) {
  for_each_draw(recipe, count, [&](Draw& draw) -> Verdict {
    auto& [random, trial, arrangement, start] = draw;
    const Target& target = on[random.below(std::ssize(on))];
    Route route = random.pick({Route::call, Route::backwards, Route::plan});
    if (route == Route::plan && trial.reads_data) route = Route::call;
    if (const Verdict verdict = judge(target.runtime, trial, arrangement, route)) {
      constexpr std::array routes{"a call", "a call with a parallel_for", "a Plan"};
      return fmt::format("on target '{}', by {}: {}", target.name, routes.at(std::size_t(route)),
                         *verdict);
    }
    return judge_inference(target.runtime, trial, random);
  });
}

}  // namespace support
