#pragma once

// Which element each operation picks. Axes are counted from 0, and arguments are valid.

#include <array>
#include <optional>
#include <variant>

#include "tests/reference/array.hpp"

namespace reference {

inline constexpr Int nowhere = -1;

/// For each element of a result, its row-major position in the source, or `nowhere`.
/// A gather reads those positions, and a scatter or a gradient writes them.
struct Selection {
  Shape shape;
  std::vector<Int> positions;
};

/// `locate` sets the source coordinates of a result's element; any may be `nowhere`.
Selection select(const Shape& source, const Shape& result,
                 const std::function<void(const Shape& to, Shape& from)>& locate);

/// The selected elements, and the rank-0 `fill`, or zero, for those that are nowhere.
Array gather(const Array& x, const Selection& selection, const Array& fill = {});

// Moves

struct Slice {
  std::optional<Int> start = {};
  std::optional<Int> stop = {};
  std::optional<Int> step = {};
};

enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

Shape broadcast_shapes(const Shape& a, const Shape& b);

Selection reshape(const Shape& x, const Shape& shape);
Selection transpose(const Shape& x, const Shape& axes);
Selection flip(const Shape& x, const Shape& axes);
Selection roll(const Shape& x, const Shape& shifts, const Shape& axes);
Selection broadcast_to(const Shape& x, const Shape& shape);
Selection tile(const Shape& x, Shape reps);
Selection repeat(const Shape& x, Int repeats, Int axis);
Selection sliding_window_view(const Shape& x, const Shape& window, const Shape& axes);
Selection pad(const Shape& x, const std::vector<std::array<Int, 2>>& widths, PadMode mode);

/// `length` elements from `start` along one axis: a piece of a split or of a concat.
Selection narrow(const Shape& x, Int axis, Int start, Int length);

/// The first `shape` elements along every axis.
Selection corner(const Shape& x, const Shape& shape);

Array concat(const std::vector<Array>& xs, Int axis);

// Indexing

enum class Mode : std::uint8_t { raise, wrap, clip, skip };

struct NewAxis {};
struct Ellipsis {};

/// An Array is a mask if it is `bool`, and otherwise an index.
using Subscript = std::variant<Int, Slice, NewAxis, Ellipsis, Array>;

Selection subscript(const Shape& x, const std::vector<Subscript>& key, Mode mode = Mode::raise,
                    bool integers_first = false);
Selection take(const Shape& x, const Array& i, Int axis, Mode mode);
Selection along_axis(const Shape& x, const Array& i, Int axis, bool broadcast, Mode mode);
Selection gather_nd(const Shape& x, const Array& i, Int batch_dims, Mode mode);
Selection compact(const Shape& x, const Array& mask, Int size);
std::vector<Array> nonzero(const Array& mask);

}  // namespace reference
