#include "bench/recipes.hpp"

#include <map>

#include "tools/workload/refuse.hpp"

namespace ixjit::bench {
namespace {

/// The rank-0 `f32` that holds `value`, until the end of the full expression.
View number(float&& value) { return View::of(&value, sizeof value, {}); }

View zero_like(const View& view) {
  static std::int64_t zero = 0;
  return View::of(&zero, view.width, {});
}

/// A copy of a view of the first operand.
Recipe moving(const std::function<View(const View&)>& view_of) {
  return [view_of](Rival& r) {
    const View from = view_of(r.in[0]);
    r.copy(r.out[0].reshape(from.shape), from);
  };
}

Recipe permuting(const Dims& axes) {
  return moving([axes](const View& x) { return x.permute(axes); });
}

/// Zeros, then the first operand into a view of them.
Recipe embedding_in(const std::function<View(const View&)>& view_of) {
  return [view_of](Rival& r) {
    r.copy(r.out[0], zero_like(r.out[0]));
    r.copy(view_of(r.out[0]), r.in[0]);
  };
}

void concatenate(const Rival& r, const View& to, List<View> pieces, std::size_t axis) {
  std::int64_t start = 0;
  for (const View& piece : pieces) {
    r.copy(to.slice(axis, start, start + piece.shape[axis]), piece);
    start += piece.shape[axis];
  }
}

Recipe concatenating(std::size_t axis) {
  return [axis](Rival& r) { concatenate(r, r.out[0], r.in, axis); };
}

void split_columns(Rival& r) {
  std::int64_t start = 0;
  for (const View& piece : r.out) {
    r.copy(piece, r.in[0].slice(1, start, start + piece.shape[1]));
    start += piece.shape[1];
  }
}

/// `roll(x, [-3, -3], axis=[1, 2])`
void roll_back(const Rival& r, const View& to, const View& x) {
  const auto roll_columns = [&](const View& rows_to, const View& rows) {
    concatenate(r, rows_to, {rows.from(2, 3), rows.slice(2, 0, 3)}, 2);
  };
  roll_columns(to.slice(1, 0, x.shape[1] - 3), x.from(1, 3));
  roll_columns(to.from(1, x.shape[1] - 3), x.slice(1, 0, 3));
}

void pad_reflect(Rival& r) {
  const View& x = r.in[0];
  const View& to = r.out[0];
  concatenate(r, to.slice(2, 3, 131), {x.slice(3, 1, 4).flip(3), x, x.slice(3, 124, 127).flip(3)},
              3);
  r.copy(to.slice(2, 0, 3), to.slice(2, 4, 7).flip(2));
  r.copy(to.from(2, 131), to.slice(2, 127, 130).flip(2));
}

void take_rows(Rival& r) { r.gather(r.out[0], r.in[0], {{0, r.in[1].flat()}}); }

void take_along_1(Rival& r) { r.gather(r.out[0], r.in[0], {{1, r.in[1]}}); }

/// The second operand looks up axis 0, and the third `axis`.
Recipe taking_pairs(std::size_t axis) {
  return [axis](Rival& r) { r.gather(r.out[0], r.in[0], {{0, r.in[1]}, {axis, r.in[2]}}); };
}

Recipe scattering(std::size_t axis, Combine combine) {
  return [=](Rival& r) { r.scatter(r.out[0], {{axis, r.in[1]}}, r.in[2], combine); };
}

void scatter_mean(Rival& r) {
  const View counts = r.scratch(0, 4, {r.out[0].shape[0], 1});
  r.copy(counts, number(0));
  r.scatter(counts, {{0, r.in[1]}}, number(1), Combine::add);
  r.scatter(r.out[0], {{0, r.in[1]}}, number(0), Combine::assign);
  r.scatter(r.out[0], {{0, r.in[1]}}, r.in[2], Combine::add);
  r.average(r.out[0], counts);
}

View true_positions(Rival& r, const View& mask) {
  const View positions = Rival::nonzero(r.scratch(0, 8, {mask.count()}), mask);
  if (positions.count() != r.out[0].shape[0]) tools::refuse("its mask is counted wrongly");
  return positions;
}

void select_rows(Rival& r) { r.gather(r.out[0], r.in[0], {{0, true_positions(r, r.in[1])}}); }

void focus(Rival& r) {
  const auto phase = [&](int row, int column) {
    return r.in[0].from(2, row, 2).from(3, column, 2);
  };
  concatenate(r, r.out[0], {phase(0, 0), phase(1, 0), phase(0, 1), phase(1, 1)}, 1);
}

void shifted_windows(Rival& r) {
  const View rolled = r.scratch(0, 4, r.in[0].shape);
  roll_back(r, rolled, r.in[0]);
  r.copy(r.out[0], rolled.reshape({16, 8, 7, 8, 7, 96}).permute({0, 1, 3, 2, 4, 5}));
}

void image_batch(Rival& r) {
  const View crops = r.scratch(0, 1, {64, 224, 224, 3});
  r.gather(crops, r.in[0].slice(1, 16, 240).slice(2, 16, 240), {{0, r.in[1]}});
  r.convert_u8(r.out[0], crops.flip(2).permute({0, 3, 1, 2}));
}

void edge_features(Rival& r) {
  r.gather(r.out[0].slice(1, 0, 32), r.in[0], {{0, r.in[1]}});
  r.gather(r.out[0].slice(1, 32, 64), r.in[0], {{0, r.in[2]}});
  r.copy(r.out[0].from(1, 64), r.in[3]);
}

void message_passing(Rival& r) {
  const View messages = r.scratch(0, 4, {400000, 64});
  r.gather(messages, r.in[2], {{0, r.in[3]}});
  r.scatter(r.out[0], {{0, r.in[1]}}, messages, Combine::add);
}

void paged_heads(Rival& r) {
  const View pages = r.scratch(0, 2, {16, 512, 8, 128});
  r.gather(pages, r.in[0], {{0, r.in[1].flat()}});
  r.copy(r.out[0], pages.permute({0, 2, 1, 3}));
}

View inner_columns(const View& x) { return x.slice(1, 1, x.shape[1] - 1); }

std::map<std::string_view, Recipe> all_recipes() {
  using V = const View&;
  return {
      {"move/crop", moving([](V x) { return x.slice(2, 16, 240).slice(3, 16, 240); })},
      {"move/qkv_pick", moving([](V x) { return x.slice(2, 1, 2); })},
      {"move/every_other", moving([](V x) { return x.from(2, 0, 2).from(3, 1, 2); })},
      {"move/narrow_columns", moving([](V x) { return x.slice(1, 2, 5); })},
      {"move/bgr_to_rgb", moving([](V x) { return x.flip(3); })},
      {"move/hwc_to_chw", permuting({0, 3, 1, 2})},
      {"move/nchw_to_nhwc", permuting({0, 2, 3, 1})},
      {"move/transpose", permuting({1, 0})},
      {"move/split_heads", permuting({0, 2, 1, 3})},
      {"move/roll", [](Rival& r) { roll_back(r, r.out[0], r.in[0]); }},

      {"assemble/slice_grad", embedding_in([](V y) { return y.slice(1, 128, 384); })},
      {"assemble/slice_grad_inner", embedding_in([](V y) { return y.slice(1, 2, 5); })},
      {"assemble/slice_grad_step", embedding_in([](V y) { return y.from(2, 0, 2).from(3, 1, 2); })},
      {"assemble/pad_zero", embedding_in([](V y) { return y.slice(2, 1, 57).slice(3, 1, 57); })},
      {"assemble/pad_reflect", pad_reflect},
      {"assemble/concat_channels", concatenating(1)},
      {"assemble/concat_narrow", concatenating(1)},
      {"assemble/concat_features", concatenating(1)},
      {"assemble/kv_append", concatenating(2)},
      {"assemble/rope_keys", concatenating(2)},
      {"assemble/split_qkv", split_columns},
      {"assemble/split_boxes", split_columns},

      {"gather/embedding", take_rows},
      {"gather/narrow_rows", take_rows},
      {"gather/columns",
       [](Rival& r) { r.gather(r.out[0], r.in[0], {{1, r.in[1].reshape({1, 1024})}}); }},
      {"gather/lookup_table", take_rows},
      {"gather/along_last", take_along_1},
      {"gather/keep_tokens", take_along_1},
      {"gather/paged_kv", take_rows},
      {"gather/points", taking_pairs(1)},
      {"gather/outer", taking_pairs(1)},
      {"gather/separated", taking_pairs(2)},

      {"scatter/graph_sum", scattering(0, Combine::add)},
      {"scatter/embedding_grad", scattering(0, Combine::add)},
      {"scatter/histogram", scattering(0, Combine::add)},
      {"scatter/hot_rows", scattering(0, Combine::add)},
      {"scatter/kv_write", scattering(0, Combine::assign)},
      {"scatter/along_add", scattering(1, Combine::add)},
      {"scatter/along_amax", scattering(0, Combine::amax)},
      {"scatter/along_mean", scatter_mean},
      {"scatter/points_add",
       [](Rival& r) { r.scatter(r.out[0], {{0, r.in[1]}, {1, r.in[2]}}, r.in[3], Combine::add); }},

      {"mask/half", select_rows},
      {"mask/sparse", select_rows},
      {"mask/rows", select_rows},
      {"mask/nonzero",
       [](Rival& r) { r.unravel(r.out[0], r.out[1], true_positions(r, r.in[0]), 2048); }},
      {"mask/fill", [](Rival& r) { r.where(r.out[0], r.in[0], number(-1e9), r.in[1]); }},
      {"mask/assign", [](Rival& r) { r.where(r.out[0], r.in[1], number(0), r.out[0]); }},

      {"chain/focus", focus},
      {"chain/shifted_windows", shifted_windows},
      {"chain/pixel_shuffle",
       moving([](V x) { return x.reshape({8, 16, 2, 2, 128, 128}).permute({0, 1, 4, 2, 5, 3}); })},
      {"chain/image_batch", image_batch},
      {"chain/edge_features", edge_features},
      {"chain/message_passing", message_passing},
      {"chain/paged_heads", paged_heads},

      {"small/slice", moving([](V x) { return x.slice(3, 2, 5); })},
      {"small/slice_grad", embedding_in([](V y) { return y.slice(1, 2, 4); })},
      {"small/concat", concatenating(1)},
      {"small/embedding", take_rows},
      {"small/last_token", taking_pairs(1)},
      {"small/put_along_axis",
       [](Rival& r) { r.scatter(r.out[0], {{2, r.in[1]}}, number(-4), Combine::add); }},

      {"width/slice", moving(inner_columns)},
      {"width/concat", concatenating(1)},
      {"width/transpose", permuting({1, 0})},
      {"width/take", take_rows},
      {"size/slice", moving(inner_columns)},
      {"size/transpose", permuting({1, 0})},
      {"size/take", take_rows},
  };
}

}  // namespace

Recipe find_recipe(std::string_view name) {
  static const std::map<std::string_view, Recipe> recipes = all_recipes();
  for (const std::string_view key : {name, name.substr(0, name.rfind('/'))}) {
    if (recipes.contains(key)) return recipes.at(key);
  }
  tools::refuse("it has no recipe in bench/recipes.cpp, so its result cannot be checked");
}

}  // namespace ixjit::bench
