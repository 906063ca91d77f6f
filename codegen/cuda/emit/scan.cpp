#include "codegen/cuda/emit/scan.hpp"

namespace ixjit::cuda {
namespace {

struct ScanRows {
  Address table;
  Number length;

  void describe(Spec& spec) { spec.pass(table, length); }

  void emit(Source& source) const {
    source.name("i64", "counts", table);
    source.name("i64", "length", length);
    source.lines(R"(
i64* const row = counts + blockIdx.x * (length + 1);
i64 carried = 0;
for (i64 start = 0; start < length; start += 8 * 256) {
  const i64 first = start + 8 * threadIdx.x;
  i64 mine[8], sum = 0, total;
  #pragma unroll
  for (u32 k = 0; k < 8; ++k) sum += mine[k] = first + k < length ? row[first + k] : 0;
  sum = carried + scan_block(sum, total);
  #pragma unroll
  for (u32 k = 0; k < 8; ++k) {
    if (first + k < length) row[first + k] = sum;
    sum += mine[k];
  }
  carried += total;
}
if (threadIdx.x == 0) row[length] = carried;)");
  }
};

}  // namespace

void schedule_scan(const Address& table, Size rows, Size length, Launches& launches) {
  launches.add(ScanRows{table, length}, {.schedule = "scan", .blocks = rows});
}

}  // namespace ixjit::cuda
