#pragma once

// Small i32 tensors on the host, for tests of calls and plans.

#include <cstdint>
#include <doctest/doctest.h>
#include <ixjit/ixjit.hpp>
#include <numeric>
#include <string>
#include <vector>

namespace host {

using Ints = std::vector<std::int32_t>;

/// 0, 1, 2 and so on.
inline Ints counting(std::size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

inline ixjit::Tensor view(Ints& values, ixjit::Dims shape, ixjit::Dims strides = {},
                          std::size_t offset = 0) {
  return {values.data() + offset, {ixjit::DType::i32, std::move(shape), std::move(strides)}};
}

inline ixjit::Tensor view(Ints& values) { return view(values, {std::ssize(values)}); }

/// The elements of a row-major result.
inline Ints ints_of(const ixjit::Tensor& tensor) {
  const auto* data = static_cast<const std::int32_t*>(tensor.data());
  return {data, data + ixjit::element_count(tensor.shape())};
}

/// The message of the Error of that kind which `body` throws, or else what went wrong.
template <class Body>
std::string refusal(const Body& body, ixjit::ErrorKind kind = ixjit::ErrorKind::value) {
  try {
    body();
  } catch (const ixjit::Error& error) {
    return error.kind() == kind ? error.what() : "(an error of another kind)";
  }
  return "(no error)";
}

}  // namespace host

#define CHECK_REFUSED(expression, words) \
  CHECK(doctest::String(host::refusal([&] { expression; }).c_str()) == doctest::Contains(words))
