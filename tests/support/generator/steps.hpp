#pragma once

// A step applies one random operation to a term.

#include "tests/support/generator/draft.hpp"

namespace support {

using Step = Term (*)(Draft&, const Term&);
using Steps = std::vector<Step>;

Steps move_steps();
Steps transpose_steps();
Steps assemble_steps();
Steps gather_steps();
Steps scatter_steps();
Steps mask_steps();
Steps value_steps();
Steps fold_steps();
Steps ragged_steps();

inline std::vector<Steps> every_family() {
  return {move_steps(), move_steps(),  assemble_steps(), gather_steps(), scatter_steps(),
          mask_steps(), value_steps(), fold_steps(),     ragged_steps()};
}

/// The text of a whole expression, and each of its results.
struct Ending {
  std::string text;
  std::vector<Array> results;
};

using Finish = Ending (*)(Draft&, const Term&);

/// The operations that give several results.
std::vector<Finish> list_finishes();

Ending finish_with_compact(Draft& draft, const Term& x);
Ending finish_with_put_along_axis_grad(Draft& draft, const Term& x);
Ending finish_with_exponentials(Draft& draft, const Term& x);
Ending finish_with_vjp(Draft& draft, const Term& y);

// What several families of steps draw

/// The arguments that pick elements of some shape, and the elements that they pick.
struct Pick {
  std::string arguments;
  Selection selection;
  std::string keywords = {};  ///< each after a comma
  Mode mode = Mode::raise;
};

reference::Slice draw_slice(Random& random, Int extent);

/// The keywords of `slice` and `slice_grad`.
Pick pick_slices(Draft& draft, const Shape& x);

/// What a key may hold beside integers, slices, `None` and `...`.
enum class Arrays : std::uint8_t { none, indices, masks };

Pick pick_key(Draft& draft, const Shape& x, Arrays arrays);
Pick pick_rows(Draft& draft, const Shape& x);
Pick pick_along_axis(Draft& draft, const Shape& x, bool broadcast);
Pick pick_tuples(Draft& draft, const Shape& x, Int batch_dims);

/// The `mode` keyword, after a comma, unless it is the default.
std::string mode_keyword(Mode mode);

/// The gather that `operation` makes of a pick, with a fill where it needs one.
Term gathered(Draft& draft, std::string_view operation, const Term& x, const Pick& pick);

/// `x[key]`, or `getitem` where there are keywords.
Term subscripted(Draft& draft, const Term& x, Pick key);

/// The gradient of a gather, as an operation that `text` spells.
Term spread(Draft& draft, std::string text, const Term& g, const Shape& shape,
            const Selection& selection);

/// Of segments among so many rows: none, empty ones, single rows, or one that is very long.
struct Offsets {
  Shape values;
  std::string text;
};
Offsets draw_offsets(Draft& draft, Int rows);

/// Lengths that sum to `extent`; some may be 0.
Shape draw_lengths(Random& random, Int extent);

}  // namespace support
