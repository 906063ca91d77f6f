#include "runtime/call/index_messages.hpp"

#include <algorithm>
#include <utility>

#include "sizes/tape.hpp"

namespace ixjit {
namespace {

std::vector<Size*> sizes_in(std::vector<IndexCheck>& checks) {
  std::vector<Size*> sizes;
  for (IndexCheck& check : checks) {
    sizes.push_back(&check.first_position);
    for (Shape* shape : {&check.type.shape, &check.type.strides, &check.extents}) {
      for (Size& size : *shape) sizes.push_back(&size);
    }
  }
  return sizes;
}

}  // namespace

std::vector<Size> IndexMessages::take(std::vector<IndexCheck> checks) {
  checks_ = std::move(checks);
  std::vector<Size> sizes;
  for (Size* size : sizes_in(checks_)) sizes.push_back(std::exchange(*size, size->hint()));
  // Asking may guard against overflow, so ask of each before the guards are taken.
  return std::ranges::count_if(sizes, &Size::varies) > 0 ? sizes : std::vector<Size>{};
}

void IndexMessages::replay_as(std::span<const Size> sizes, Tape& tape) {
  if (sizes.empty()) return;
  inputs_ = tape.inputs();
  replay_ = Replay(tape, sizes);
}

Error IndexMessages::describe(std::span<const std::int64_t> tape_inputs, std::int64_t position,
                              std::uint64_t value) const {
  std::vector<IndexCheck> checks = checks_;
  std::vector<std::int64_t> words(replay_.words());
  if (inputs_ > 0 && tape_inputs.size() >= inputs_ &&
      replay_.run(tape_inputs.data(), words.data())) {
    auto word = words.begin();
    for (Size* size : sizes_in(checks)) *size = *word++;
  }
  return describe_bad_index(checks, position, value);
}

}  // namespace ixjit
