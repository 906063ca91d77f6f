// Lays a Move's pieces out in one grid.
//
// The grid's second dimension counts rounds, and each round takes an equal share of every piece.
// Pieces that interleave in memory therefore run at about the same time, and meet in the L2 cache.

#include "codegen/cuda/move/choice.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/move/piece.hpp"
#include "codegen/ir/analysis.hpp"
#include "codegen/ir/packing.hpp"

namespace ixjit::cuda {
namespace {

/// The pieces that one kernel has code for. Any more share code, as rows of a table.
constexpr std::size_t most_coded_pieces = 16;
/// A round then moves about 4 MiB, which any L2 cache holds.
constexpr std::int64_t blocks_a_round = 256;
/// Each piece may leave one block of a round idle, so a round is long enough to hide that.
constexpr std::int64_t blocks_a_piece_and_round = 16;
constexpr std::int64_t most_rounds = 32768;
/// Launches with up to 4 KiB of parameters take the driver's quicker path.
constexpr std::size_t small_table_words = (4096 - sizeof(Run)) / 8;
/// Fewer sectors than this take less time than another launch.
constexpr std::int64_t fewest_packed_accesses = 1 << 16;

/// A piece, and its blocks in each round.
struct Placed {
  Piece piece;
  Number begin = 0;
  Number end = 0;
  Number blocks = 0;
  Number code = 0;  ///< in a table, which of the kernel's pieces it is like

  void describe(Spec& spec) {
    spec.pass(begin, end, blocks, code);
    spec.fix(piece.index());
    std::visit([&](auto& schedule) { schedule.describe(spec); }, piece);
  }

  void emit(Source& source) const {
    std::visit([&](const auto& schedule) { schedule.emit(source); }, piece);
  }

  void take_turn(Source& source) const {
    source.line("u32 block = blockIdx.x - u32({});", text_of(begin));
    source.line("if (!take_turn(block, {})) return;", text_of(blocks));
  }
};

std::int64_t rounds_for(std::int64_t blocks, std::int64_t round) {
  return static_cast<std::int64_t>(
      std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(blocks / round, 1, most_rounds)));
}

/// Shares the grid out among `pieces`, and describes them.
Launch lay_out(std::span<Placed> pieces) {
  Launch launch;
  Size total = 0;
  std::set<std::string_view> names;
  for (Placed& placed : pieces) {
    std::visit(
        [&](const auto& schedule) {
          placed.blocks = schedule.blocks();
          launch.checks = launch.checks || schedule.checks();
          names.insert(schedule.name());
          if (&placed - pieces.data() < std::ptrdiff_t{most_coded_pieces}) {
            launch.details += schedule.to_string() + '\n';
          }
        },
        placed.piece);
    total = per_call::add(total, placed.blocks);
  }
  for (const std::string_view name : names) {
    launch.schedule.append(launch.schedule.empty() ? "" : ", ").append(name);
  }
  if (pieces.size() > 1) {
    const std::int64_t round =
        std::max(blocks_a_round, blocks_a_piece_and_round * std::ssize(pieces));
    launch.rounds = applied(rounds_for, total, round);
  }
  launch.blocks = 0;
  for (Placed& placed : pieces) {
    placed.begin = launch.blocks;
    launch.blocks = per_call::add(launch.blocks, per_call::divide_up(placed.blocks, launch.rounds));
    placed.end = launch.blocks;
  }
  return launch;
}

void declare_staging(Source& source, std::span<const Placed> pieces) {
  std::int64_t bytes = 0;
  for (const Placed& placed : pieces) {
    if (const auto* tiled = std::get_if<Transposition>(&placed.piece)) {
      bytes = std::max(bytes, tiled->staging_bytes());
    }
  }
  if (bytes > 0) source.line("__shared__ u64 staging[{}];", ceil_div(bytes, 8));
}

/// A few pieces, each with code of its own.
struct CodedPieces {
  std::vector<Placed> pieces;

  void describe(Spec& spec) {
    for (Placed& placed : pieces) placed.describe(spec);
  }

  void emit(Source& source) const {
    declare_staging(source, pieces);
    if (pieces.size() == 1) {
      source.lines("const u32 block = blockIdx.x;");
      return pieces.front().emit(source);
    }
    for (const Placed& placed : pieces) {
      const std::string_view otherwise = &placed == pieces.data() ? "" : "else ";
      source.scope(fmt::format("{}if (blockIdx.x < u32({}))", otherwise, text_of(placed.end)), [&] {
        placed.take_turn(source);
        placed.emit(source);
      });
    }
  }
};

Spec::Bound bind_as_row(Placed& placed) {
  Spec spec;
  placed.describe(spec);
  return spec.bind(Baking::nothing);
}

/// A block finds its row by bisection. An unused row's `end` is the greatest that can be.
void emit_table(Source& source, std::span<const Placed> codes, std::size_t capacity) {
  declare_staging(source, codes);
  source.line("u32 low = 0, high = {};", capacity - 1);
  source.scope("while (low < high)", [&] {
    source.lines("const u32 middle = (low + high) / 2;");
    source.line("if (u32(table.rows[middle].n[{}]) <= blockIdx.x) low = middle + 1;",
                codes.front().end.slot);
    source.lines("else high = middle;");
  });
  if (capacity > 1) source.lines("const auto& a = table.rows[low];");
  codes.front().take_turn(source);
  for (std::size_t code = 0; code < codes.size(); ++code) {
    source.when(fmt::format("{} == {}", text_of(codes[code].code), code),
                [&] { codes[code].emit(source); });
  }
}

/// One launch over `pieces`, whose keys are `keys`.
Launch table_launch(std::span<Placed> pieces, const std::set<Digest>& keys) {
  Launch launch = lay_out(pieces);
  auto codes = std::make_shared<std::vector<Placed>>(keys.size());
  for (Placed& placed : pieces) {
    Spec::Bound row = bind_as_row(placed);
    const auto code = std::distance(keys.begin(), keys.find(row.key));
    row.arguments.numbers[placed.code.slot] = code;
    launch.add_row(std::move(row.arguments));
    (*codes)[code] = std::move(placed);
  }
  const std::size_t row_words = launch.table_words();
  const bool is_small = pieces.size() * row_words <= small_table_words;
  launch.capacity =
      std::max<std::size_t>((is_small ? small_table_words : most_table_words) / row_words, 1);
  launch.details += fmt::format("a table of {} pieces, of {} kinds\n", pieces.size(), keys.size());

  std::string identity = fmt::format("table of {}", launch.capacity);
  for (const Digest& key : keys) identity += to_string(key);
  launch.key = digest_of(identity);
  launch.emit = [codes, capacity = launch.capacity](Source& source) {
    emit_table(source, *codes, capacity);
  };
  return launch;
}

/// Takes pieces into a table until the parameters, or the kernel's code, are full.
void schedule_tables(std::span<Placed> pieces, Launches& launches) {
  while (!pieces.empty()) {
    std::set<Digest> keys;
    std::size_t count = 0;
    std::size_t pointers = 1;
    std::size_t numbers = 1;
    for (; count < pieces.size(); ++count) {
      Placed trial = pieces[count];
      const Spec::Bound row = bind_as_row(trial);
      pointers = std::max(pointers, row.arguments.pointers.size());
      numbers = std::max(numbers, row.arguments.numbers.size());
      const bool is_full = (count + 1) * (pointers + numbers) > most_table_words ||
                           (keys.size() == most_coded_pieces && !keys.contains(row.key));
      if (is_full && count > 0) break;
      keys.insert(row.key);
    }
    launches.add(table_launch(pieces.first(count), keys));
    pieces = pieces.subspan(count);
  }
}

void schedule_pieces(const Move& move, Launches& launches) {
  std::vector<Placed> pieces;
  for (Piece& piece : choose_pieces(move, launches.premises())) {
    pieces.push_back({std::move(piece)});
  }
  if (pieces.size() > most_coded_pieces) {
    schedule_tables(pieces, launches);
  } else if (!pieces.empty()) {
    Launch launch = lay_out(pieces);
    launches.add(CodedPieces{std::move(pieces)}, std::move(launch));
  }
}

/// A strided element costs a whole sector. A packed one is read, written and read again. Rows that
/// come in order share their sectors, through a transposition.
bool is_worth_packing(const Table& table) {
  const Size stride = *table.axes[table.first_in_run - 1].stride;
  if (table.is_sorted || !is_below(table.run() * table.element_bytes, sector_bytes)) return false;
  if (is_below(stride, sector_bytes) && is_below(-stride, sector_bytes)) return false;
  const Size accesses = table.accesses();
  return accesses >= fewest_packed_accesses && accesses * sector_bytes > 3 * table.bytes();
}

}  // namespace

void schedule_move(const Move& move, Launches& launches) {
  Move moving = move;
  const PackingPolicy policy{
      .may_turn = [](Size /*extent*/) { return false; },
      .is_worthwhile = is_worth_packing,
      .scratch = [&](Size bytes) { return launches.scratch(bytes, 1).pointer; }};
  schedule_pieces(pack_tables(moving, policy), launches);
  schedule_pieces(moving, launches);
}

}  // namespace ixjit::cuda
