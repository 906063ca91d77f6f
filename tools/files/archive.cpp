#include "tools/files/archive.hpp"

#include <algorithm>

#include "tools/files/source.hpp"
#include "tools/workload/operands.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {

std::size_t choose_key(const std::string& path, std::span<const std::string> keys,
                       const std::optional<std::string>& key) {
  constexpr std::size_t most_listed = 12;
  if (keys.empty()) refuse("{}: it holds no tensor", path);
  if (!key && keys.size() == 1) return 0;
  if (key && std::ranges::count(keys, *key) > 1) refuse("{}: it holds '{}' twice", path, *key);
  if (const auto found = std::ranges::find(keys, key); found != keys.end()) {
    return found - keys.begin();
  }
  std::string listed;
  for (const std::string& each : keys.first(std::min(keys.size(), most_listed))) {
    listed += (listed.empty() ? "" : ", ") + printable(each);
  }
  if (keys.size() > most_listed) listed += fmt::format(" and {} more", keys.size() - most_listed);
  if (key) refuse("{}: it has no tensor '{}'; its keys are {}", path, *key, listed);
  refuse("{0}: it holds {1} tensors, so write {0}:KEY; its keys are {2}", path, keys.size(),
         listed);
}

std::string_view bytes_in(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()),
          static_cast<std::size_t>(bytes_of(tensor.type()))};
}

}  // namespace ixjit::tools
