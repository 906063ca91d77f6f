#pragma once

// What the formats that hold several tensors have in common.

#include <ixjit/tensor.hpp>
#include <optional>
#include <span>
#include <string>

namespace ixjit::tools {

/// A row-major tensor on the host, to be written under a key.
struct Member {
  std::string key;
  Tensor tensor;
};

/// The place of `key` among `keys`. With none there must be just one. Else the error lists them.
std::size_t choose_key(const std::string& path, std::span<const std::string> keys,
                       const std::optional<std::string>& key);

std::string_view bytes_in(const Tensor& tensor);

}  // namespace ixjit::tools
