#include <ixjit/expr.hpp>

#include "base/fail.hpp"

namespace ixjit {
namespace {

template <class T, class Variant>
const T& held(const Variant& value, std::string_view wanted) {
  const T* found = std::get_if<T>(&value);
  if (found == nullptr) fail(ErrorKind::type, "this argument is not {}", wanted);
  return *found;
}

}  // namespace

Argument::Argument(const Slice& slice)
    : Argument(Kind::slice, std::vector<Argument>{slice.start, slice.stop, slice.step}) {}

const Scalar& Argument::number() const { return held<Scalar>(value_, "a number"); }

const std::string& Argument::string() const { return held<std::string>(value_, "a string"); }

const Expr& Argument::tensor() const { return held<Expr>(value_, "a tensor"); }

const std::vector<Argument>& Argument::items() const {
  return held<std::vector<Argument>>(value_, "a list");
}

}  // namespace ixjit
