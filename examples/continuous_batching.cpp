// The index work of a server that batches continuously. Requests come and go, so no two steps have
// the same shapes: each embeds its new tokens, appends them to a paged cache, and gathers every
// request's context. The steps are served by calls that learn what changes, by the same while
// kernels compile in the background, by Plans over declared ranges, and from a bundle of what the
// calls recorded, with compiles forbidden. Each result is checked.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <ixjit/ixjit.hpp>
#include <numeric>
#include <random>
#include <spawn.h>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace ix = ixjit;

namespace {

constexpr std::int64_t vocabulary = 1000;
constexpr std::int64_t width = 16;
constexpr std::int64_t most_requests = 16;
constexpr std::int64_t longest_context = 96;
constexpr std::int64_t slots = most_requests * longest_context;
constexpr int steps = 20'000;

constexpr const char* append_text =
    "lambda cache, slots, table, ids: update(cache, slots, table[ids])";
constexpr const char* gather_text = "swapaxes(take(cache, pages, 0, mode='skip', fill=0), 1, 2)";

/// What the scheduler hands to the model.
struct Step {
  std::vector<std::int64_t> ids, slots;  ///< of the new tokens
  std::vector<std::int64_t> pages;       ///< [requests, context]: a slot, or -1 past the end
  std::int64_t requests = 0, context = 0;
};

class Scheduler {
 public:
  Scheduler() {
    std::iota(free_.begin(), free_.end(), 0);
    std::ranges::shuffle(free_, random_);
  }

  Step next() {
    std::erase_if(requests_, [&](const std::vector<std::int64_t>& held) {
      const bool is_done = std::ssize(held) == longest_context || draw(40) == 0;
      if (is_done) free_.insert(free_.end(), held.begin(), held.end());
      return is_done;
    });
    if (requests_.empty() || (std::ssize(requests_) < most_requests && draw(4) == 0)) {
      requests_.emplace_back();
    }
    Step step{.requests = std::ssize(requests_)};
    for (std::vector<std::int64_t>& held : requests_) {
      for (std::int64_t tokens = held.empty() ? 1 + draw(32) : 1; tokens > 0; --tokens) {
        step.ids.push_back(draw(vocabulary));
        step.slots.push_back(held.emplace_back(free_.back()));
        free_.pop_back();
      }
      step.context = std::max(step.context, std::ssize(held));
    }
    for (const std::vector<std::int64_t>& held : requests_) {
      step.pages.insert(step.pages.end(), held.begin(), held.end());
      step.pages.insert(step.pages.end(), step.context - std::ssize(held), -1);
    }
    return step;
  }

 private:
  std::int64_t draw(std::int64_t count) { return static_cast<std::int64_t>(random_() % count); }

  std::mt19937 random_{1};
  std::vector<std::int64_t> free_ = std::vector<std::int64_t>(slots);
  std::vector<std::vector<std::int64_t>> requests_;
};

struct Model {
  Model() { std::iota(table.begin(), table.end(), 1.0F); }

  std::vector<float> table = std::vector<float>(vocabulary * width);
  std::vector<float> cache = std::vector<float>(slots * width);
  std::vector<float> keys = std::vector<float>(slots * width);  ///< [requests, width, context]
};

using Server = std::function<void(Model&, Step&)>;

void in_plain_loops(Model& model, Step& step) {
  for (std::size_t token = 0; token < step.ids.size(); ++token) {
    std::copy_n(&model.table[step.ids[token] * width], width,
                &model.cache[step.slots[token] * width]);
  }
  float* key = model.keys.data();
  for (std::int64_t request = 0; request < step.requests; ++request) {
    for (std::int64_t k = 0; k < width; ++k) {
      for (std::int64_t t = 0; t < step.context; ++t) {
        const std::int64_t slot = step.pages[request * step.context + t];
        *key++ = slot < 0 ? 0 : model.cache[slot * width + k];
      }
    }
  }
}

/// Nothing is declared. The first few steps compile, as each extent is seen to change.
Server by_calls(const ix::Runtime& runtime) {
  return [append = runtime.jit(append_text), gather = runtime.jit(gather_text)](Model& model,
                                                                                Step& step) {
    const ix::TensorType tokens{ix::DType::i64, {std::ssize(step.ids)}};
    const ix::Tensor cache(model.cache.data(), {ix::DType::f32, {slots, width}});
    const ix::Tensor table(model.table.data(), {ix::DType::f32, {vocabulary, width}});
    const ix::Tensor pages(step.pages.data(), {ix::DType::i64, {step.requests, step.context}});
    const ix::Tensor keys(model.keys.data(),
                          {ix::DType::f32, {step.requests, width, step.context}});
    append({cache, {step.slots.data(), tokens}, table, {step.ids.data(), tokens}}, {cache});
    gather({cache, pages}, {keys});
  };
}

/// Every kernel is compiled or loaded here, before the first request.
Server by_plans(const ix::Runtime& runtime) {
  const ix::TensorType cache{ix::DType::f32, {slots, width}};
  const ix::TensorType table{ix::DType::f32, {vocabulary, width}};
  const ix::TensorType tokens = ix::parse_type("i64[n]");
  const ix::Plan append =
      runtime.jit(append_text)
          .plan({cache, tokens, table, tokens}, {.in_place = {0}, .extents = {{"n", 1, slots}}});
  const ix::Plan gather =
      runtime.jit(gather_text)
          .plan({cache, ix::parse_type("i64[b,t]")},
                {.extents = {{"b", 1, most_requests}, {"t", 1, longest_context}}});
  return [=](Model& model, Step& step) {
    const std::int64_t n[] = {std::ssize(step.ids)};
    const std::int64_t b_and_t[] = {step.requests, step.context};
    append.run({model.cache.data(), step.slots.data(), model.table.data(), step.ids.data()},
               {model.cache.data()}, {.extents = n});
    gather.run({model.cache.data(), step.pages.data()}, {model.keys.data()}, {.extents = b_and_t});
  };
}

/// Runs `ixjit bundle`, which lies beside this program.
void make_bundle(std::string workloads, std::string bundle) {
  std::string command = std::filesystem::read_symlink("/proc/self/exe").replace_filename("ixjit");
  std::string verb = "bundle";
  std::string option = "-o";
  char* words[] = {command.data(), verb.data(),   workloads.data(),
                   option.data(),  bundle.data(), nullptr};
  pid_t child = 0;
  int status = 0;
  std::fflush(stdout);
  if (posix_spawn(&child, words[0], nullptr, nullptr, words, environ) != 0 ||
      waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(command + " bundle failed");
  }
}

void report(const char* name, const std::function<Server(const ix::Runtime&)>& start,
            ix::RuntimeOptions options = {}) {
  options.cache_size = 0;  // so that no run finds another's kernels
  const ix::Runtime runtime(options);
  const Server serve = start(runtime);
  const std::uint64_t compiles_before = runtime.stats().compiles;
  Scheduler scheduler;
  Model model;
  Model expected;
  std::vector<double> microseconds;
  for (int count = 0; count < steps; ++count) {
    Step step = scheduler.next();
    const auto begun = std::chrono::steady_clock::now();
    serve(model, step);
    const auto taken = std::chrono::steady_clock::now() - begun;
    microseconds.push_back(std::chrono::duration<double, std::micro>(taken).count());
    in_plain_loops(expected, step);
    if (model.keys != expected.keys) throw std::runtime_error("a step is wrong");
  }
  const double first = microseconds.front();
  std::ranges::sort(microseconds);
  const ix::Stats stats = runtime.stats();
  std::printf("%-15s %7.1f %7.1f %7.1f %8.1f %7d %7d %10d\n", name, first, microseconds[steps / 2],
              microseconds[steps - steps / 1000], microseconds.back(),
              static_cast<int>(compiles_before), static_cast<int>(stats.compiles - compiles_before),
              static_cast<int>(stats.fallbacks));
}

}  // namespace

int main() try {
  std::string folder = std::filesystem::temp_directory_path() / "ixjit-serving-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
  const std::string workloads = folder + "/model.jsonl";
  const std::string bundle = folder + "/model.ixb";

  std::printf("%d steps, in microseconds%33s\n", steps, "compiles");
  std::printf("%-15s %7s %7s %7s %8s %7s %7s %10s\n", "", "first", "median", "99.9%", "slowest",
              "before", "during", "fallbacks");
  report("plain loops", [](const ix::Runtime&) { return in_plain_loops; });
  report("calls", by_calls);
  report("background", by_calls, {.compile = "background"});
  report("ranges", by_plans);
  report("recorded calls", by_calls, {.record = workloads});
  report("recorded ranges", by_plans, {.record = workloads});
  make_bundle(workloads, bundle);
  report("bundled calls", by_calls, {.compile = "error", .bundle = bundle});
  report("bundled ranges", by_plans, {.compile = "error", .bundle = bundle});
  std::filesystem::remove_all(folder);
} catch (const std::exception& error) {
  std::fprintf(stderr, "continuous_batching: %s\n", error.what());
  return 1;
}
