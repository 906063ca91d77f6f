#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ixjit/export.hpp>
#include <ixjit/scalar.hpp>
#include <ixjit/tensor.hpp>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

namespace ixjit {

struct Node;
class Argument;

/// A tensor that is being traced: it has a dtype and a shape, but no data.
/// It is good only inside the function that is given to `Runtime::jit`.
class IXJIT_API Expr {
 public:
  /// The type of its elements, and the number of its axes.
  DType dtype() const;
  std::size_t ndim() const;

  /// Under `infer` an entry may be `unknown`. A shape given to an operation may hold those.
  const Dims& shape() const;

  /// One extent, to compute with. A negative axis counts from the end.
  /// Under `infer` one that is unknown is a value error, so that no wrong type comes of it.
  std::int64_t extent(std::int64_t axis) const;

  /// NumPy's subscript: `x[{i, Slice{16, 240}, none, ellipsis}]`.
  Expr operator[](const Argument& key) const;

  /// Opaque: the compiler's view of it.
  explicit Expr(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  const std::shared_ptr<const Node>& node() const { return node_; }

 private:
  std::shared_ptr<const Node> node_;
};

/// The types of `none` and `ellipsis`.
struct None {};
struct Ellipsis {};
struct Slice;

/// Anything that an operation takes or gives, as Python would hold it.
/// Braces make a tuple, so `{}` is `()`, the shape of rank 0. `none` is `None`.
class IXJIT_API Argument {
 public:
  /// What it holds.
  enum class Kind : std::uint8_t { none, ellipsis, number, string, tensor, slice, list, tuple };

  /// One value.
  Argument(None) {}
  Argument(Ellipsis) : kind_(Kind::ellipsis) {}
  Argument(std::string text) : kind_(Kind::string), value_(std::move(text)) {}
  Argument(const char* text) : Argument(std::string(text)) {}
  Argument(Expr tensor) : kind_(Kind::tensor), value_(std::move(tensor)) {}
  Argument(const Slice& slice);
  template <class T>
    requires std::convertible_to<T, Scalar>
  Argument(T number) : kind_(Kind::number), value_(Scalar(number)) {}

  /// A list.
  Argument(const Dims& dims) : Argument(Kind::list, {dims.begin(), dims.end()}) {}
  template <class T, std::size_t Count>
  Argument(const std::array<T, Count>& items)
      : Argument(Kind::list, std::vector<Argument>(items.begin(), items.end())) {}
  template <class T>
  Argument(const std::vector<T>& items)
      : Argument(Kind::list, std::vector<Argument>(items.begin(), items.end())) {}
  static Argument list(std::vector<Argument> items) { return make(Kind::list, std::move(items)); }

  /// A tuple.
  Argument(std::initializer_list<Argument> items) : Argument(Kind::tuple, items) {}
  template <class A, class B>
  Argument(const std::pair<A, B>& pair) : Argument({pair.first, pair.second}) {}
  template <class... T>
  Argument(const std::tuple<T...>& items)
      : Argument(
            Kind::tuple,
            std::apply([](const T&... item) { return std::vector<Argument>{Argument(item)...}; },
                       items)) {}
  static Argument tuple(std::vector<Argument> items) { return make(Kind::tuple, std::move(items)); }

  /// Lists and tuples are the sequences.
  Kind kind() const { return kind_; }
  bool is_sequence() const { return kind_ == Kind::list || kind_ == Kind::tuple; }

  /// Each is a type error on another kind. A slice's items are its start, stop and step.
  const Scalar& number() const;
  const std::string& string() const;
  const Expr& tensor() const;
  const std::vector<Argument>& items() const;

 private:
  Argument(Kind kind, std::vector<Argument> items) : kind_(kind), value_(std::move(items)) {}
  static Argument make(Kind kind, std::vector<Argument> items) {
    Argument made(kind, std::move(items));
    return made;
  }

  Kind kind_ = Kind::none;
  std::variant<std::monostate, Scalar, std::string, Expr, std::vector<Argument>> value_;
};

/// Python's `None` and `...`.
inline constexpr None none;
inline constexpr Ellipsis ellipsis;

/// Python's `start:stop:step`. Each is `none`, an integer or a one-element integer tensor.
struct Slice {
  Argument start = none;
  Argument stop = none;
  Argument step = none;
};

/// An axis, bound, width, shape, shift or count: an integer, an integer tensor, or a list that
/// mixes integers with one-element tensors. Tensors are read at each call.
using Setting = Argument;

/// An integer tensor, or an integer or nested lists of them that stand for one.
using Index = Argument;

/// A subscript: integers, slices, `none`, `ellipsis`, index tensors and masks, alone or in a tuple.
using Key = Argument;

/// A tensor, or a number that takes the dtype of the tensor beside it.
struct Operand {
  std::variant<Scalar, Expr> value;

  /// From either.
  Operand(Expr tensor) : value(std::move(tensor)) {}
  template <class T>
    requires std::convertible_to<T, Scalar>
  Operand(T number) : value(Scalar(number)) {}
};

}  // namespace ixjit
