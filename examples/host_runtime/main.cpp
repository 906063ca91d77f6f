// A small runtime that embeds ixjit and keeps its own threads and memory. Each step of its model
// passes messages along a graph's edges, and then picks out the large sums.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <ixjit/ixjit.hpp>
#include <span>
#include <vector>

#include "arena.hpp"
#include "workers.hpp"

namespace ix = ixjit;

namespace {

constexpr std::int64_t nodes = 4096;
constexpr std::int64_t edges = 32768;
constexpr std::int64_t features = 64;

struct Graph {
  std::vector<float> x = std::vector<float>(nodes * features);
  std::vector<std::int64_t> source = std::vector<std::int64_t>(edges);
  std::vector<std::int64_t> target = std::vector<std::int64_t>(edges);
};

Graph make_graph(std::int64_t step) {
  Graph graph;
  for (std::int64_t k = 0; k < nodes * features; ++k) graph.x[k] = static_cast<float>(k % 13);
  for (std::int64_t edge = 0; edge < edges; ++edge) {
    graph.source[edge] = (edge * 31 + step) % nodes;
    graph.target[edge] = (edge * edge / 7 + step) % nodes;
  }
  return graph;
}

/// What the model computes, in plain loops.
std::vector<float> expected(const Graph& graph) {
  std::vector<float> sums = graph.x;
  for (std::int64_t edge = 0; edge < edges; ++edge) {
    for (std::int64_t k = 0; k < features; ++k) {
      sums[graph.target[edge] * features + k] += graph.x[graph.source[edge] * features + k];
    }
  }
  std::erase_if(sums, [](float sum) { return sum <= 60; });
  return sums;
}

/// Lends ixjit the host's threads and memory.
ix::Context lend(Workers& workers, Arena& arena) {
  ix::Context context;
  context.parallel_for = [&](std::int64_t count, const Workers::Task& task) {
    workers.parallel_for(count, task);
  };
  context.allocate = [&](std::size_t /*result*/, const ix::TensorType& type) {
    return ix::Tensor(arena.allocate(ix::element_count(type.shape) * ix::size_of(type.dtype)),
                      type);
  };
  context.allocate_workspace = [&](std::size_t bytes) {
    return ix::Tensor(arena.allocate(bytes), {ix::DType::u8, {static_cast<std::int64_t>(bytes)}});
  };
  return context;
}

}  // namespace

int main() try {
  Workers workers(3);
  Arena arena(std::size_t{16} << 20);
  const ix::Context context = lend(workers, arena);

  // `threads` tells ixjit how finely to divide its work.
  const ix::Runtime runtime({.threads = workers.size()});

  // Where shapes are fixed, plan once, as the model loads.
  const ix::TensorType rows{ix::DType::f32, {nodes, features}};
  const ix::TensorType ends{ix::DType::i64, {edges}};
  const ix::Plan pass_messages =
      runtime.jit("lambda x, source, target: index_reduce(x, target, x[source], 0, reduce='add')")
          .plan({rows, ends, ends});

  // This result's shape depends on data, so the call asks the arena for it.
  const ix::Function pick_large = runtime.jit("sums[sums > 60]");

  for (int step = 0; step < 3; ++step) {
    arena.reset();
    const Graph graph = make_graph(step);
    const ix::Tensor sums = context.allocate(0, pass_messages.results()[0]);
    pass_messages.run({graph.x.data(), graph.source.data(), graph.target.data()}, {sums.data()},
                      context);
    const ix::Tensor large = pick_large({sums}, {}, context)[0];

    const std::span values(static_cast<const float*>(large.data()), large.shape()[0]);
    if (!std::ranges::equal(values, expected(graph))) {
      std::fprintf(stderr, "step %d is wrong\n", step);
      return 1;
    }
    std::printf("step %d: %zu large sums, %zu bytes of the arena\n", step, values.size(),
                arena.used());
  }
  std::printf("%d workers ran %lld tasks\n", workers.size(),
              static_cast<long long>(workers.tasks_run()));
} catch (const ix::Error& error) {
  std::fprintf(stderr, "ixjit: %s\n", error.what());
  return 1;
}
