#include "runtime/cuda/prepared_launch.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "runtime/cuda/gpu.hpp"

namespace ixjit::cuda {
namespace {

const void* base_of(Space space, std::uint32_t index, const Frame& frame, const void* constants) {
  if (space == Space::input) return frame.inputs[index];
  if (space == Space::result) return frame.results[index];
  return space == Space::workspace ? frame.workspace : constants;
}

}  // namespace

std::optional<std::uint32_t> WantedNumbers::place_of(Size size) {
  if (!size.varies()) return std::nullopt;
  const auto [found, is_new] = places_.try_emplace(size.identity(), sizes_.size());
  if (is_new) sizes_.push_back(size);
  return found->second;
}

PreparedLaunch::PreparedLaunch(const Launch& launch, WantedNumbers& wanted)
    : checks_(launch.checks) {
  append(launch.blocks, wanted);
  append(launch.rounds, wanted);
  append(launch.cleared, wanted);
  append(launch.cleared_bytes, wanted);
  for (const Arguments& row : launch.rows) {
    const std::size_t start = words_.size();
    for (const Pointer& pointer : row.pointers) append(pointer, wanted);
    words_.resize(start + launch.row_pointers);
    for (const Size number : row.numbers) append(number, wanted);
    words_.resize(start + launch.row_pointers + launch.row_numbers);
  }
  unused_words_ = table + launch.table_words() - words_.size();
}

void PreparedLaunch::append(Size number, WantedNumbers& wanted) {
  const std::optional<std::uint32_t> place = wanted.place_of(number);
  if (place) varying_.push_back({static_cast<std::uint32_t>(words_.size()), *place});
  words_.push_back(place ? 0 : static_cast<std::uint64_t>(number.hint()));
}

void PreparedLaunch::append(const Pointer& pointer, WantedNumbers& wanted) {
  based_.push_back({static_cast<std::uint32_t>(words_.size()), pointer.space, pointer.index});
  append(pointer.offset, wanted);
}

void PreparedLaunch::enqueue(const Driver& driver, FunctionHandle function, Run run,
                             const Frame& frame, const void* constants, StreamHandle stream) const {
  std::array<std::uint64_t, table + most_table_words> words;
  std::fill_n(std::ranges::copy(words_, words.begin()).out, unused_words_, unused_row_word);
  for (const auto& [word, number] : varying_) {
    words[word] = static_cast<std::uint64_t>(frame.numbers[number]);
  }
  if (words[blocks] == 0) return;
  check_grid(static_cast<std::int64_t>(words[blocks]), static_cast<std::int64_t>(words[rounds]));
  for (const auto& [word, space, index] : based_) {
    words[word] += device_address(base_of(space, index, frame, constants));
  }

  if (words[cleared_bytes] > 0) clear(driver, words[cleared], words[cleared_bytes], stream);
  std::array<void*, 2> parameters = {&run, &words[table]};
  driver.check(driver.launch_kernel(function, static_cast<unsigned>(words[blocks]),
                                    static_cast<unsigned>(words[rounds]), 1, block_threads, 1, 1, 0,
                                    stream, parameters.data(), nullptr),
               "launch a kernel");
}

std::size_t PreparedLaunch::held_bytes() const {
  return std::span(words_).size_bytes() + std::span(varying_).size_bytes() +
         std::span(based_).size_bytes();
}

void clear(const Driver& driver, DeviceAddress address, std::size_t bytes, StreamHandle stream) {
  driver.check(driver.memset_d32_async(address, 0, bytes / 4, stream), "clear memory");
}

}  // namespace ixjit::cuda
