#include "tests/codegen/cuda/replays.hpp"

namespace ixjit::tests {

TEST_CASE("cuda: one plan counts and compacts masks of every size") {
  if (!gpu_is_ready()) return;
  // Over {rows, columns, limit}. The result is the table, the bits, and the places of the true
  // flags.
  constexpr std::int64_t table_words = 8;
  constexpr std::int64_t first_place = table_words * (1 + words_of_mask_chunk);
  const auto places_of_flags = [](const std::vector<Size>& n) {
    Compact compact{.extents = {n[0], n[1]},
                    .table = {{Space::result}},
                    .limit = n[2],
                    .bits = {{Space::result, 0, 8 * table_words}}};
    Code& code = compact.code;
    compact.flag = append_load(code, DType::boolean, {}, append_address(code, {n[1], 1}));
    const Count count{compact.extents, code, compact.flag, compact.table, compact.bits};
    compact.outputs = {
        {append(code, {.strides = {n[1], 1}}), {{Space::result, 0, 8 * first_place}}}};
    return std::vector<Transfer>{count, compact};
  };
  const Replayed plan(places_of_flags, {3, 3, 3});
  CHECK(plan.replay().guards() == 1);

  for (const Numbers& sizes : std::vector<Numbers>{
           {0, 5, 2}, {5, 0, 2}, {1, 1, 1}, {7, 1, 0}, {64, 64, 4096}, {3, 4099, 5000}}) {
    const Bytes flags = drawn_below(2, sizes[0] * sizes[1]);
    const Numbers before(first_place + sizes[2] + 1, -1);
    Numbers expected = before;
    std::int64_t count = 0;
    for (std::int64_t at = 0; at < std::ssize(flags); ++at) {
      if (at % mask_chunk == 0) expected[at / mask_chunk] = count;
      if (at % mask_chunk == 0)
        std::fill_n(&expected[table_words + at / 64], words_of_mask_chunk, 0);
      expected[table_words + at / 64] |=
          static_cast<std::int64_t>(std::uint64_t{flags[at] != 0} << at % 64);
      if (flags[at] != 0 && count++ < sizes[2]) expected[first_place + count - 1] = at;
    }
    expected[(flags.size() + mask_chunk - 1) / mask_chunk] = count;
    CHECK_MESSAGE((plan.run(sizes, {flags}, bytes_in(before)) == bytes_in(expected)), flags.size());
  }
}

}  // namespace ixjit::tests
