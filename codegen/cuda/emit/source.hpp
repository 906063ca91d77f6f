#pragma once

#include <fmt/core.h>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "codegen/ir/transfer.hpp"

namespace ixjit::cuda {

/// A CUDA C++ expression.
using Text = std::string;

/// A kernel's body as it is written: lines, scopes and named values.
class Source {
 public:
  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    lines(fmt::vformat(format, fmt::make_format_args(values...)));
  }

  /// Text as it stands, indented to the open scope.
  void lines(std::string_view text);

  /// Names a value. While its scope is open, the same expression gives the same name and is not
  /// computed again, so it must not read anything that changes.
  Text let(std::string_view type, const Text& expression);

  /// Names a value that may be assigned to.
  Text variable(std::string_view type, const Text& initial);

  /// Gives an argument a name that hand-written lines can use.
  void name(std::string_view type, std::string_view name, const Number& number);
  void name(std::string_view element_type, std::string_view name, const Address& address);

  /// `head { body }`, where `head` is an `if`, a `for` or the like.
  template <class Body>
  void scope(std::string_view head, const Body& body) {
    open(head);
    body();
    close();
  }

  template <class Body>
  void when(const Text& condition, const Body& body) {
    scope(fmt::format("if ({})", condition), body);
  }

  /// `for (u32 name = 0; name < count; ++name) body`, for the compiler to unroll.
  template <class Body>
  void unrolled(std::string_view name, std::int64_t count, const Body& body) {
    lines("#pragma unroll");
    scope(fmt::format("for (u32 {0} = 0; {0} < {1}; ++{0})", name, count), body);
  }

  const std::string& text() const { return text_; }

 private:
  void open(std::string_view head);
  void close();

  std::string text_;
  std::vector<std::unordered_map<std::string, Text>> scopes_{1};
  int names_ = 0;
};

/// A literal, or the argument that it is passed in.
Text text_of(const Number& number);
/// A `char*` argument.
Text text_of(const Address& address);

/// The prelude's name for a dtype. A bool is a `u8`.
std::string_view type_of(DType dtype);

}  // namespace ixjit::cuda
