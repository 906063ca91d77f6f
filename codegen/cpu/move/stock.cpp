#include "codegen/cpu/move/stock.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/move/schedule.hpp"
#include "codegen/cpu/move/tasks.hpp"
#include "codegen/cpu/move/vectors.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Batch, plane, row and the run itself.
constexpr std::size_t stock_loops = 4;

/// A piece of single elements, such as a border column, may hold this share of a Move.
constexpr std::int64_t scattered_share = 8;

/// A piece in the stock form. As it starts out, it is one element.
struct StockPiece {
  explicit StockPiece(std::int64_t element) : width(element) {
    for (std::vector<Number>* strides : {&reads, &writes}) strides->assign(stock_loops, width);
  }

  std::int64_t width;
  std::vector<Number> extents = std::vector<Number>(stock_loops, 1);
  std::vector<Number> reads;
  std::vector<Number> writes;
  Instruction value = {.op = Op::load};
  Address destination = {};
};

std::optional<StockPiece> as_stock(Nest piece, std::int64_t move_bytes) {
  merge_loops(piece, 0);
  const std::vector<Nest*> loops = perfect_loops(piece);
  const Statement& statement = loops.back()->statements.front();
  const Code& code = statement.code;
  if (statement.at == no_ref || statement.in_place || !is_plain(statement)) return std::nullopt;

  StockPiece stock(width_of(statement));
  stock.value = code[statement.value];
  stock.destination = statement.destination;
  const Instruction& writes = code[statement.at];
  const Instruction& reads = stock.value.op == Op::load ? address_of(code, stock.value) : writes;
  const bool is_run = reads.strides.back() == stock.width && writes.strides.back() == stock.width;
  const std::size_t end = is_run ? stock_loops : stock_loops - 1;
  if (!reads.addends.empty() || loops.size() > end ||
      (!is_run && bytes_of(piece) > move_bytes / scattered_share)) {
    return std::nullopt;
  }
  for (std::size_t depth = 0; depth < loops.size(); ++depth) {
    if (loops[depth]->extent == 1) continue;
    // A stride of zero is part of a spec, so it would be another kernel.
    if (reads.strides[depth] == 0) return std::nullopt;
    const std::size_t place = end - loops.size() + depth;
    stock.extents[place] = loops[depth]->extent;
    stock.reads[place] = reads.strides[depth];
    stock.writes[place] = writes.strides[depth];
  }
  return stock;
}

Job stock_job(const StockPiece& piece, Kernel& kernel) {
  Statement statement{.value = 1, .at = 0, .destination = piece.destination};
  statement.code.push_back({.strides = piece.writes, .is_address = true});
  Instruction value{.op = piece.value.op,
                    .dtype = opaque_dtype(piece.width),
                    .bits = piece.value.bits,
                    .address = piece.value.address};
  if (value.op == Op::load) {
    statement.code.push_back({.strides = piece.reads, .is_address = true});
    value.operands[0] = statement.value++;
  }
  statement.code.push_back(std::move(value));

  auto routine = std::make_unique<MoveRoutine>();
  routine->nest = nest_around(std::move(statement), piece.extents);
  const std::vector<Nest*> nests = perfect_loops(routine->nest);
  LoopSchedule& schedule = routine->schedule;
  schedule = {.share = LoopSchedule::Share::block,
              .vectors = choose_run(*nests.back(), stock_loops - 1, kernel.target())};
  if (schedule.vectors) {
    schedule.vectors->long_enough = false;
    schedule.vectors->any_length = true;
  }

  for (std::size_t outer = 1; outer < stock_loops; ++outer) {
    schedule = {.share = LoopSchedule::Share::block, .inner = {std::move(schedule)}};
  }

  Job job{.loops = block_perfect_loops(routine->nest, 1)};
  job.calls.push_back(kernel.add_general(std::move(routine)));
  return job;
}

}  // namespace

std::vector<Job> stock_jobs(const Move& move, Kernel& kernel) {
  std::int64_t bytes = 0;
  for (const Nest& root : move.nests) bytes = greatest(bytes, bytes_of(root));
  std::vector<StockPiece> pieces;
  for (const Nest& root : move.nests) {
    for (Nest& nest : separate_pieces(root)) {
      std::optional<StockPiece> piece = as_stock(std::move(nest), bytes);
      if (!piece) return {};
      pieces.push_back(std::move(*piece));
    }
  }
  if (pieces.empty()) return {};

  // Both routines are there, and in one order, whichever this Move needs.
  for (const Op op : {Op::load, Op::constant}) {
    StockPiece unused(pieces.front().width);
    unused.value.op = op;
    stock_job(unused, kernel);
  }
  std::vector<Job> jobs;
  for (const StockPiece& piece : pieces) jobs.push_back(stock_job(piece, kernel));
  return jobs;
}

}  // namespace ixjit::cpu
