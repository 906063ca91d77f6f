#include "bench/ladders.hpp"

#include <fmt/core.h>

namespace ixjit::bench {
namespace {

using tools::Workload;

tools::OperandSpec matrix(const char* name, std::int64_t rows, std::int64_t columns) {
  return {name, {DType::f32, {rows, columns}}};
}

/// Each rung's result has `rows` times `width` elements, or twice that for a concat.
Workload rung(std::string_view operation, std::int64_t rows, std::int64_t width) {
  if (operation == "slice") return {"", "x[:, 1:-1]", {matrix("x", rows, width + 2)}};
  if (operation == "transpose") return {"", "x.T", {matrix("x", rows, width)}};
  if (operation == "concat") {
    return {"", "concat([a, b], axis=1)", {matrix("a", rows, width), matrix("b", rows, width)}};
  }
  const tools::OperandSpec index{"i", {DType::i64, {rows}}, {tools::Fill::Kind::uniform, rows}};
  return {"", "take(x, i, axis=0)", {matrix("x", rows, width), index}};
}

}  // namespace

std::vector<Workload> ladders() {
  constexpr std::int64_t elements_at_each_width = 4'000'000;
  std::vector<Workload> rungs;
  for (const std::string_view operation : {"slice", "concat", "transpose", "take"}) {
    for (const int width : {1, 2, 3, 4, 7, 8, 16, 33, 64, 250, 1024, 4096}) {
      rungs.push_back(rung(operation, elements_at_each_width / width, width));
      rungs.back().name = fmt::format("width/{}/{}", operation, width);
    }
  }
  for (const std::string_view operation : {"slice", "transpose", "take"}) {
    for (std::int64_t side = 32; side <= 8192; side *= 2) {
      const std::int64_t width = operation == "transpose" ? side : 64;
      const std::int64_t kib = side * side * size_of(DType::f32) / 1024;
      rungs.push_back(rung(operation, side * side / width, width));
      rungs.back().name = kib < 1024 ? fmt::format("size/{}/{}K", operation, kib)
                                     : fmt::format("size/{}/{}M", operation, kib / 1024);
    }
  }
  return rungs;
}

}  // namespace ixjit::bench
