#include "codegen/cuda/emit/launch.hpp"

#include <algorithm>
#include <cctype>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "codegen/cuda/emit/prelude.hpp"

namespace ixjit::cuda {
namespace {

constexpr std::int64_t scratch_alignment = 256;
constexpr std::int64_t most_scratch_bytes = std::int64_t{1} << 56;
constexpr std::int64_t most_blocks = std::numeric_limits<std::int32_t>::max();

}  // namespace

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

std::string Launch::source() const {
  Source body;
  body.lines("if (run.checks_before && *run.halt - run.first_mark < run.checks_before) return;");
  if (capacity == 1) body.lines("const Row& a = table.rows[0];");
  if (checks) body.lines("Checker checker{run};");
  emit(body);
  return fmt::format(R"({}
struct Row {{ char* p[{}]; i64 n[{}]; }};
struct Table {{ Row rows[{}]; }};

extern "C" __global__ void __launch_bounds__({})
{}(const Run run, const __grid_constant__ Table table) {{
{}}}
)",
                     prelude_for(body.text()), row_pointers, row_numbers, capacity, block_threads,
                     kernel_name(), body.text());
}

Launches::Launches(Baking& baking, Alignments alignments, std::int64_t workspace_bytes)
    : baking_(baking),
      alignments_(std::move(alignments)),
      scratch_begin_(workspace_bytes),
      scratch_end_(workspace_bytes),
      workspace_bytes_(workspace_bytes) {}

void Launches::add(Launch launch) {
  if (launch.blocks > most_blocks / launch.rounds) {
    fail(ErrorKind::value, "this call is too large for CUDA: one kernel would need over {} blocks",
         most_blocks);
  }
  if (launch.table_words() > most_table_words) {
    fail(ErrorKind::value,
         "this expression is too large for CUDA: one element of it needs {} pointers and numbers, "
         "and a kernel takes {}; compute a part of it in a call of its own",
         launch.table_words(), most_table_words);
  }
  launches_.push_back(std::move(launch));
}

Address Launches::scratch(std::int64_t elements, std::int64_t element_bytes) {
  if (elements > most_scratch_bytes / element_bytes) {
    fail(ErrorKind::memory, "this call needs workspace for {} elements on the GPU", elements);
  }
  const std::int64_t begin = round_up(scratch_end_, scratch_alignment);
  scratch_end_ = begin + elements * element_bytes;
  workspace_bytes_ = std::max(workspace_bytes_, scratch_end_);
  return {.pointer = {.space = Space::workspace, .offset = begin}};
}

}  // namespace ixjit::cuda
