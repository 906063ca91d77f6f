// Scatters whose sizes vary: each is right at any size, and rounds as a fixed plan does.

#include <doctest/doctest.h>

#include "codegen/ir/loops.hpp"
#include "tests/codegen/cpu/wandering.hpp"

namespace cpu_wandering {
namespace {

using ixjit::Reduce;

struct Scattering {
  DType dtype;
  Reduce reduce = Reduce::add;
  bool shares_indices = false;
  bool is_merged = true;  ///< as a fixed plan's loops are: all updates in one, and none of one step

  /// `x[batches, rows + 1, columns]` takes `outer * inner` rows in each batch.
  Work operator()(Size batches, Size rows, Size outer, Size inner, Size columns) const {
    rows += 1;
    const Size updates = outer * inner;
    const Size bytes = columns * ixjit::size_of(dtype);
    ixjit::Scatter scatter{.loops = {{batches, rows * bytes, false},
                                     {outer, 0, true},
                                     {inner, 0, true},
                                     {columns, ixjit::size_of(dtype), false}},
                           .code = {},
                           .coordinates = {},
                           .destination = {{ixjit::Space::result}},
                           .reduction = {reduce},
                           .checks_first = true};
    const Sizes index_strides{shares_indices ? Size(0) : updates, inner, 1, 0};
    scatter.coordinates = {{checked_index(scatter.code, 1, index_strides, rows), rows, bytes}};
    scatter.value =
        load(scatter.code, dtype, 0, {0, {updates * columns, inner * columns, columns, 1}});
    if (is_merged) {
      scatter.loops[1].extent = 1;
      scatter.loops[2].extent = updates;
    }
    for (std::size_t depth = 4; depth-- > 0 && scatter.loops.size() > 1;) {
      if (!scatter.loops[depth].extent.is(1)) continue;
      erase_loop(scatter.code, depth);
      scatter.loops.erase(scatter.loops.begin() + std::ptrdiff_t(depth));
    }
    return {{{dtype, batches * updates * columns}, {DType::i64, batches * updates, rows}},
            {dtype, batches * rows * columns},
            {scatter}};
  }
};

Wanderer::Describe of_elements(Scattering scattering) {
  return [=](const Sizes& n) { return scattering(1, n[0], 1, n[1], 1); };
}

Wanderer::Describe of_rows(Scattering scattering) {
  return [=](const Sizes& n) { return scattering(1, n[0], 1, n[1], n[2]); };
}

Wanderer::Describe of_batches(Scattering scattering) {
  scattering.shares_indices = true;
  return [=](const Sizes& n) { return scattering(n[2], n[0], 1, n[1], 1); };
}

}  // namespace

TEST_CASE("cpu scatters: varying sizes are right in every schedule, in a few kernels") {
  for (const Reduce reduce : {Reduce::add, Reduce::assign}) {
    Wanderer elements(of_elements({DType::i32, reduce}));
    elements.wander({30'000, 60'000}, 80);
    CHECK(elements.has_used("private copies"));
    CHECK(elements.has_used("owned runs"));
    CHECK(elements.compiles() <= 8);

    Wanderer rows(of_rows({DType::i64, reduce}), machine(13));
    rows.wander({900, 3000, 40}, 80);
    rows.wander({20, 30, 5000}, 20);
    CHECK(rows.has_used("grouped updates"));
    CHECK(rows.has_used("owned buckets"));

    Wanderer batches(of_batches({DType::i32, reduce}));
    batches.wander({200, 2000, 50}, 80);
    CHECK(batches.has_used("totals by batch"));
  }
}

TEST_CASE("cpu scatters: varying sizes round as a fixed plan does") {
  const auto wander = [](Wanderer wanderer, const Values& most, const std::string& technique) {
    for (int call = 0; call < 40; ++call) {
      Values sizes = wanderer.draw(most);
      sizes[0] += 1;
      wanderer.check_bits(sizes);
    }
    CHECK_MESSAGE(wanderer.has_used(technique), technique);
  };
  for (const Reduce reduce : {Reduce::add, Reduce::mean}) {
    wander(Wanderer(of_elements({DType::f32, reduce})), {2000, 200'000}, "in 4 ways");
    wander(Wanderer(of_rows({DType::f32, reduce})), {2000, 4000, 70}, "grouped updates");
    wander(Wanderer(of_batches({DType::f32, reduce})), {100, 3000, 40}, "totals by batch");
  }
}

TEST_CASE("cpu scatters: rounding does not show which loops of updates were merged") {
  for (const std::int64_t columns : {1, 5, 40}) {
    Wanderer wanderer([&](const Sizes& n) {
      const Scattering scattering{.dtype = DType::f32, .is_merged = !n[1].varies()};
      return scattering(1, n[0], n[1], n[2], columns);
    });
    for (const std::int64_t rows : {9, 500}) {
      for (const Values& updates : {Values{3, 2999}, {2999, 3}, {97, 101}, {1, 9001}, {9001, 1}}) {
        wanderer.check_bits({rows, updates[0], updates[1]});
      }
    }
    CHECK(wanderer.has_used("private copies"));
  }
}

TEST_CASE("cpu scatters: what is compiled for any threads serves every count") {
  const std::vector<Values> points{{9000, 9000, 3}, {900, 3000, 40}, {20, 300, 2000}};
  const ixjit::Runtime first = machine(2);
  Wanderer warming(of_rows({DType::i32}), first);
  warming.for_any_threads = true;
  for (const Values& sizes : points) warming.check(sizes);
  const std::uint64_t compiles = warming.compiles();
  for (const int threads : {1, 5, 32}) {
    Wanderer later(of_rows({DType::i32}), with_threads(first, threads));
    for (const Values& sizes : points) later.check(sizes);
    CHECK(later.compiles() == compiles);
  }
}

}  // namespace cpu_wandering
