#include "codegen/cuda/emit/launch.hpp"

#include <algorithm>
#include <cctype>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "codegen/cuda/emit/per_call.hpp"

namespace ixjit::cuda {
namespace {

constexpr std::int64_t scratch_alignment = 256;
constexpr std::int64_t most_scratch_bytes = std::int64_t{1} << 56;
constexpr std::int64_t most_blocks = std::numeric_limits<std::int32_t>::max();

}  // namespace

void check_grid(std::int64_t blocks, std::int64_t rounds) {
  if (blocks > most_blocks || blocks * rounds > most_blocks) {
    fail(ErrorKind::value, "this call is too large for CUDA: one kernel would need over {} blocks",
         most_blocks);
  }
}

void Launch::add_row(Arguments row) {
  row_pointers = std::max(row_pointers, row.pointers.size());
  row_numbers = std::max(row_numbers, row.numbers.size());
  rows.push_back(std::move(row));
}

std::string Launch::kernel_name() const {
  std::string name = "ixjit_";
  for (const char letter : schedule) {
    if (letter != ',') name += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_';
  }
  return name;
}

Launches::Launches(Baking baking, Premises premises, Size workspace_bytes)
    : baking_(baking),
      premises_(std::move(premises)),
      scratch_begin_(workspace_bytes),
      scratch_end_(workspace_bytes),
      workspace_bytes_(workspace_bytes) {}

void Launches::begin_transfer() {
  has_steps_ = 1;
  to_clear_.reset();
  scratch_end_ = scratch_begin_;
}

void Launches::skip_if_empty(Size extent) { has_steps_ = per_call::only_if(extent, has_steps_); }

void Launches::add(Launch launch) {
  launch.blocks = per_call::only_if(has_steps_, launch.blocks);
  if (launch.blocks.is(0)) return;
  check_grid(launch.blocks.hint(), launch.rounds.hint());  // each run does so for its own
  if (launch.table_words() > most_table_words) {
    fail(ErrorKind::value,
         "this expression is too large for CUDA: one element of it needs {} pointers and numbers, "
         "and a kernel takes {}; compute a part of it in a call of its own",
         launch.table_words(), most_table_words);
  }
  if (const auto range = std::exchange(to_clear_, std::nullopt)) {
    launch.cleared.offset = range->first;
    launch.cleared_bytes = range->second - range->first;
  }
  launch.module = open_module_.value_or(modules_.size());
  modules_.resize(launch.module + 1);
  modules_.back().add(launch);
  launches_.push_back(std::move(launch));
}

void Launches::in_one_module(const std::function<void()>& add_all) {
  open_module_ = modules_.size();
  add_all();
  open_module_.reset();
}

Address Launches::scratch(Size elements, std::int64_t element_bytes) {
  if (elements > most_scratch_bytes / element_bytes) {
    fail(ErrorKind::memory, "this call needs workspace for {} elements on the GPU", elements);
  }
  const Size begin = round_up(scratch_end_, scratch_alignment);
  scratch_end_ = begin + elements * element_bytes;
  workspace_bytes_ = greatest(workspace_bytes_, scratch_end_);
  return {.pointer = {.space = Space::workspace, .offset = begin}};
}

Address Launches::zeroed_scratch(Size elements, std::int64_t element_bytes) {
  const Address address = scratch(elements, element_bytes);
  to_clear_ = {to_clear_ ? to_clear_->first : address.pointer.offset, scratch_end_};
  return address;
}

}  // namespace ixjit::cuda
