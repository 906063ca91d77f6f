#pragma once

// The operations, for use inside a traced function. docs/operations.md says what each one means.

#include <cstdint>
#include <ixjit/expr.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace ixjit {

/// What becomes of an index outside its axis.
enum class IndexMode : std::uint8_t {
  raise,  ///< `-n..-1` count from the end; anything else is an index error
  wrap,   ///< taken modulo the extent
  clip,   ///< clamped to `0..n-1`
  skip,   ///< reads `fill`, or writes nothing; -1 is outside too
};

/// What `pad` puts around a tensor, as in NumPy.
enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

/// How a scatter combines an update with what is there.
enum class Reduce : std::uint8_t { assign, add, mul, mean, amin, amax };

/// Which end of a run of equal elements `searchsorted` gives.
enum class Side : std::uint8_t { left, right };

/// Python's bounds for each of `axes`, by default the first ones.
struct SliceOptions {
  Setting starts = none;
  Setting ends = none;
  Setting axes = none;
  Setting steps = none;
  Setting decrease_axes = none;  ///< those of `axes` that come out with length 1 and are dropped
};

/// The keywords of the gathers. Each reads those that it has in Python.
struct GatherOptions {
  IndexMode mode = IndexMode::raise;
  Operand fill = 0;             ///< what `skip` reads: a number or a rank-0 tensor
  bool broadcast = true;        ///< `take_along_axis`: false as in `torch.gather`
  bool integers_first = false;  ///< `getitem`: apply integers before arrays, as PyTorch does
};

/// The keywords of the scatters and their gradients. Each reads those that it has in Python.
struct ScatterOptions {
  Reduce reduce = Reduce::assign;
  bool include_self = true;  ///< false: an element that is hit forgets its value
  bool broadcast = true;     ///< `put_along_axis`: false as in `torch.scatter`
  IndexMode mode = IndexMode::raise;
  bool unique = false;          ///< a promise that no element is hit twice
  bool integers_first = false;  ///< `update`: apply integers before arrays, as PyTorch does
};

/// The keyword of `compact`.
struct CompactOptions {
  Operand fill = 0;  ///< what pads the rows: a number or a rank-0 tensor
};

// Moves

/// `x` itself: a row-major copy when it is a result.
IXJIT_API Expr copy(const Expr& x);
/// Permutes the axes; reverses them by default.
IXJIT_API Expr transpose(const Expr& x, const Setting& axes = none);
/// Exchanges two axes.
IXJIT_API Expr swapaxes(const Expr& x, const Setting& a, const Setting& b);
/// The same elements in row-major order. One extent may be -1.
IXJIT_API Expr reshape(const Expr& x, const Setting& shape);
/// Reverses one axis, several, or by default all.
IXJIT_API Expr flip(const Expr& x, const Setting& axis = none);
/// Rotates along one axis or several; by default as if `x` were flat.
IXJIT_API Expr roll(const Expr& x, const Setting& shift, const Setting& axis = none);
/// Repeats `x` along new axes and axes of extent 1.
IXJIT_API Expr broadcast_to(const Expr& x, const Setting& shape);
/// Repeats the whole of `x`, `reps` times along each axis.
IXJIT_API Expr tile(const Expr& x, const Setting& reps);
/// Repeats each element `repeats` times, which may be a count for each; by default as if `x` were
/// flat. A `size` fixes the result's length: it cuts, or pads with `fill`.
IXJIT_API Expr repeat(const Expr& x, const Setting& repeats, const Setting& axis = none,
                      const Setting& size = none, const Operand& fill = 0);
/// Slices the named axes.
IXJIT_API Expr slice(const Expr& x, const SliceOptions& options);
/// Slices a list of tensors along its one axis. With `decrease_axes`, one tensor comes back.
IXJIT_API std::vector<Expr> slice(const std::vector<Expr>& xs, const SliceOptions& options);
/// Every window of `window_shape`, on new last axes.
IXJIT_API Expr sliding_window_view(const Expr& x, const Setting& window_shape,
                                   const Setting& axis = none);

// Assembling

/// Joins tensors along an axis that they have.
IXJIT_API Expr concat(const std::vector<Expr>& xs, const Setting& axis = 0);
/// Joins tensors along a new axis.
IXJIT_API Expr stack(const std::vector<Expr>& xs, const Setting& axis = 0);
/// A tensor that holds `value`, a number or a rank-0 tensor, everywhere.
IXJIT_API Expr full(const Setting& shape, const Operand& value, DType dtype);
/// `0, 1, ..., n-1`.
IXJIT_API Expr arange(const Setting& n, DType dtype = DType::i64);
/// Cuts an axis into the given lengths, one of which may be -1, or into a count of equal ones.
IXJIT_API std::vector<Expr> split(const Expr& x, const Setting& sizes, const Setting& axis = 0);
/// Extends each axis by a pair of widths. Negative ones crop first.
IXJIT_API Expr pad(const Expr& x, const Setting& widths, PadMode mode = PadMode::constant,
                   const Operand& value = 0);

// Gathers

/// `x[key]`: all of NumPy's indexing.
IXJIT_API Expr getitem(const Expr& x, const Key& key, const GatherOptions& options = {});
/// Looks `i` up along one axis; by default as if `x` were flat.
IXJIT_API Expr take(const Expr& x, const Index& i, const Setting& axis = none,
                    const GatherOptions& options = {});
/// Looks up each element of `i`, which has the rank of `x`, in its own line along `axis`.
IXJIT_API Expr take_along_axis(const Expr& x, const Index& i, const Setting& axis,
                               const GatherOptions& options = {});
/// ONNX's GatherND: the last axis of `i` holds coordinates.
IXJIT_API Expr gather_nd(const Expr& x, const Index& i, const Setting& batch_dims = 0,
                         const GatherOptions& options = {});

// Scatters

/// `x` with `x[key]` updated by `values`, which broadcasts.
IXJIT_API Expr update(const Expr& x, const Key& key, const Operand& values,
                      const ScatterOptions& options = {});
/// The inverse of `take`.
IXJIT_API Expr index_reduce(const Expr& x, const Index& i, const Operand& values,
                            const Setting& axis, const ScatterOptions& options = {});
/// The inverse of `take_along_axis`.
IXJIT_API Expr put_along_axis(const Expr& x, const Index& i, const Operand& values,
                              const Setting& axis, const ScatterOptions& options = {});
/// ONNX's ScatterND.
IXJIT_API Expr scatter_nd(const Expr& x, const Index& i, const Operand& values,
                          const ScatterOptions& options = {});

// Masks

/// The coordinates of the true elements of `m`: an `i64` tensor an axis.
IXJIT_API std::vector<Expr> nonzero(const Expr& m);
/// `a` where `m` is true, else `b`. All three broadcast.
IXJIT_API Expr where(const Expr& m, const Operand& a, const Operand& b);
/// The first `size` rows of `x[m]`, padded with `fill`, and the full count as a rank-0 `i64`.
IXJIT_API std::pair<Expr, Expr> compact(const Expr& x, const Expr& m, const Setting& size,
                                        const CompactOptions& options = {});

// Reductions, over one axis, several, or by default all

/// The sum or the product. That of integers or of `bool` is `i64`, or `u64` if they are unsigned.
IXJIT_API Expr sum(const Expr& x, const Setting& axis = none, bool keepdims = false);
IXJIT_API Expr prod(const Expr& x, const Setting& axis = none, bool keepdims = false);
/// The mean of floats or complex numbers.
IXJIT_API Expr mean(const Expr& x, const Setting& axis = none, bool keepdims = false);
/// The greatest or the least, or NaN if any is.
IXJIT_API Expr amax(const Expr& x, const Setting& axis = none, bool keepdims = false);
IXJIT_API Expr amin(const Expr& x, const Setting& axis = none, bool keepdims = false);
/// Whether any element is not zero, or all are.
IXJIT_API Expr any(const Expr& x, const Setting& axis = none, bool keepdims = false);
IXJIT_API Expr all(const Expr& x, const Setting& axis = none, bool keepdims = false);
/// Running sums along one axis; by default as if `x` were flat. `include_initial` puts a 0 first.
IXJIT_API Expr cumsum(const Expr& x, const Setting& axis = none, bool include_initial = false);

// Ragged batches. Segment `k` is the rows `offsets[k]` to `offsets[k + 1]` of axis 0.

/// One row a segment, or `fill` for an empty one.
IXJIT_API Expr segment_reduce(const Expr& values, const Index& offsets, Reduce reduce = Reduce::add,
                              const Operand& fill = 0);
/// A softmax down each segment, and 0 in rows of none.
IXJIT_API Expr segment_softmax(const Expr& values, const Index& offsets);
/// `i64[size]`: each row's segment, or -1.
IXJIT_API Expr segment_ids(const Index& offsets, const Setting& size);
/// The segments on a new axis, each cut or padded to `length` rows.
IXJIT_API Expr segment_pad(const Expr& values, const Index& offsets, const Setting& length,
                           const Operand& fill = 0);
/// The inverse of `segment_pad`: as many rows as the last offset, or `size`.
IXJIT_API Expr segment_unpad(const Expr& x, const Index& offsets, const Setting& size = none,
                             const Operand& fill = 0);
/// The values and offsets of the segments `i`. A `size` cuts or pads the values.
IXJIT_API std::pair<Expr, Expr> segment_take(const Expr& values, const Index& offsets,
                                             const Index& i, const Setting& size = none,
                                             const Operand& fill = 0);
/// The stable order that sorts `keys`, which are below `count`, and each key's offsets in it.
IXJIT_API std::pair<Expr, Expr> group_by(const Index& keys, const Setting& count,
                                         IndexMode mode = IndexMode::raise);
/// Where each of `v` would go in `a`, which is sorted.
IXJIT_API Expr searchsorted(const Expr& a, const Operand& v, Side side = Side::left);

// Values. Operands broadcast, and results are NumPy's.

/// Converts. Floats round to nearest even; float to integer truncates and saturates.
IXJIT_API Expr astype(const Expr& x, DType dtype);
/// The same bytes. The last axis grows or shrinks with the size of an element.
IXJIT_API Expr bitcast(const Expr& x, DType dtype);
/// Of floats. `sqrt` is correctly rounded, and the others are within 2 ulp.
IXJIT_API Expr exp(const Expr& x);
IXJIT_API Expr log(const Expr& x);
IXJIT_API Expr sqrt(const Expr& x);
/// The distance from zero. That of a complex number is real.
IXJIT_API Expr abs(const Expr& x);
/// To a whole number: down, up, or to the nearest, with ties to even.
IXJIT_API Expr floor(const Expr& x);
IXJIT_API Expr ceil(const Expr& x);
IXJIT_API Expr round(const Expr& x);
/// `minimum(maximum(x, low), high)`, with either bound left out.
IXJIT_API Expr clip(const Expr& x, const std::optional<Operand>& low = {},
                    const std::optional<Operand>& high = {});
/// Python's `**`, of a tensor to a whole number or to 0.5.
IXJIT_API Expr power(const Operand& a, const Operand& b);
/// The lesser, or NaN if either is.
IXJIT_API Expr minimum(const Operand& a, const Operand& b);
/// The greater, or NaN if either is.
IXJIT_API Expr maximum(const Operand& a, const Operand& b);
/// Python's `//`. An integer divided by 0 gives 0.
IXJIT_API Expr floor_divide(const Operand& a, const Operand& b);
/// Python's `%`, which takes the sign of `b`.
IXJIT_API Expr operator%(const Operand& a, const Operand& b);
/// Division, of floats and complex numbers only.
IXJIT_API Expr operator/(const Operand& a, const Operand& b);
/// Arithmetic. Integers wrap; on `bool`, add is or and multiply is and.
IXJIT_API Expr operator+(const Operand& a, const Operand& b);
IXJIT_API Expr operator-(const Operand& a, const Operand& b);
IXJIT_API Expr operator*(const Operand& a, const Operand& b);
IXJIT_API Expr operator-(const Expr& x);
/// Comparisons, which give a `bool` tensor.
IXJIT_API Expr operator==(const Operand& a, const Operand& b);
IXJIT_API Expr operator!=(const Operand& a, const Operand& b);
IXJIT_API Expr operator<(const Operand& a, const Operand& b);
IXJIT_API Expr operator<=(const Operand& a, const Operand& b);
IXJIT_API Expr operator>(const Operand& a, const Operand& b);
IXJIT_API Expr operator>=(const Operand& a, const Operand& b);
/// Logic on `bool`, and on the bits of integers.
IXJIT_API Expr operator&(const Operand& a, const Operand& b);
IXJIT_API Expr operator|(const Operand& a, const Operand& b);
IXJIT_API Expr operator^(const Operand& a, const Operand& b);
IXJIT_API Expr operator~(const Expr& x);
/// Shifts of integers. A count that is negative, or the width or more, shifts every bit out.
IXJIT_API Expr operator<<(const Operand& a, const Operand& b);
IXJIT_API Expr operator>>(const Operand& a, const Operand& b);

// Gradients

/// Zeros of `shape`, with `g` where `slice` read.
IXJIT_API Expr slice_grad(const Expr& g, const Setting& shape, const SliceOptions& options);
/// The same for a list of tensors; `shapes` holds the shape of each.
IXJIT_API std::vector<Expr> slice_grad(const std::vector<Expr>& gs, const Setting& shapes,
                                       const SliceOptions& options);
/// Zeros of `shape`, with `g` added where `getitem` read.
IXJIT_API Expr getitem_grad(const Expr& g, const Setting& shape, const Key& key,
                            const GatherOptions& options = {});
/// The pieces of `g` that `concat` joined. Those not `wanted` are left out; no flags means all.
IXJIT_API std::vector<Expr> concat_grad(const Expr& g, const Setting& sizes,
                                        const Setting& axis = 0,
                                        const std::vector<bool>& wanted = {});
/// The gradients of `put_along_axis` for `x` and for `values`.
IXJIT_API std::pair<Expr, Expr> put_along_axis_grad(const Expr& g, const Expr& x, const Index& i,
                                                    const Operand& values, const Setting& axis,
                                                    const ScatterOptions& options = {});
/// `x`, with no gradient: `vjp` passes nothing through it.
IXJIT_API Expr stop_gradient(const Expr& x);
/// The gradient of `y` for each of `wrt`, given the gradient `g` of `y`. Each may be a list.
IXJIT_API std::vector<Expr> vjp(const Argument& y, const Argument& wrt, const Argument& g);

}  // namespace ixjit
