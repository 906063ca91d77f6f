#pragma once

#include <initializer_list>
#include <span>

namespace ixjit {

/// A parameter that borrows a braced list, a vector, an array or a span. Never store one.
template <class T>
class List : public std::span<const T> {
 public:
  /// From anything that makes a span, or from braces.
  using std::span<const T>::span;
  List() = default;
  List(std::span<const T> items) : std::span<const T>(items) {}
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

}  // namespace ixjit
