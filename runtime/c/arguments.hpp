#pragma once

// What C passes, checked and turned into the C++ interface's types. `what` names the parameter.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <ixjit/ixjit.h>
#include <ixjit/runtime.hpp>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/fail.hpp"

namespace ixjit::c {

template <class T>
T& required(T* pointer, std::string_view what) {
  if (pointer == nullptr) fail(ErrorKind::value, "{} is null", what);
  return *pointer;
}

void check_list(bool is_null, std::size_t count, std::string_view what);

template <class T>
std::span<const T> list_of(const T* items, std::size_t count, std::string_view what) {
  check_list(items == nullptr, count, what);
  return {items, count};
}

/// The bytes of a struct that starts with its size.
std::size_t checked_size(const void* sized, std::string_view what);

void refuse_unknown_fields(const void* sized, std::size_t known_bytes, std::string_view what);

/// A caller's struct as this version declares it. An older header's lacks fields, which are zero.
/// A newer one's has more, which must be.
template <class Sized>
Sized read_sized(const Sized* given, std::string_view what) {
  static_assert(std::has_unique_object_representations_v<Sized>,
                "a field added later would lie in padding, which callers do not clear");
  Sized known{};
  if (given == nullptr) return known;
  std::memcpy(&known, given, std::min(checked_size(given, what), sizeof known));
  if (known.size > sizeof known) refuse_unknown_fields(given, sizeof known, what);
  return known;
}

/// Fills in as much of `facts` as the caller's struct has room for, and clears the rest of it.
template <class Sized>
void write_sized(Sized* given, Sized facts, std::string_view what) {
  facts.size = checked_size(&required(given, what), what);
  std::memset(given, 0, facts.size);
  std::memcpy(given, &facts, std::min(facts.size, sizeof facts));
}

std::vector<TensorType> types_of(const DLTensor* tensors, std::size_t count, std::string_view what);
std::vector<Tensor> tensors_of(const DLTensor* tensors, std::size_t count, std::string_view what);

RuntimeOptions options_of(const ixjit_runtime_options& given);
JitOptions options_of(const ixjit_function_options& given);
PlanOptions options_of(const ixjit_plan_options& given);

/// It refers to `lent`, and takes no allocation to make.
Context context_of(const ixjit_context& lent, Device device);

}  // namespace ixjit::c
