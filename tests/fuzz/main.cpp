// libFuzzer's entry points. It leaves alone an argument such as --target=text.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "tests/fuzz/targets.hpp"

namespace fuzz {
namespace {

struct Target {
  std::string_view option;
  void (*read)(std::string_view);
  bool holds_expressions;
};

constexpr std::array<Target, 7> all_targets{{{"--target=text", read_text, true},
                                             {"--target=npy", read_tensors, false},
                                             {"--target=npz", read_tensors, false},
                                             {"--target=safetensors", read_tensors, false},
                                             {"--target=cache_entry", read_cache_entry, false},
                                             {"--target=bundle", read_bundle, false},
                                             {"--target=workload", read_workloads, true}}};

const Target* chosen = nullptr;

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

std::size_t give(std::string_view text, std::uint8_t* data, std::size_t room) {
  return text.copy(reinterpret_cast<char*>(data), room);
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    const auto* found = std::ranges::find(all_targets, argument, &Target::option);
    if (found != all_targets.end()) chosen = found;
  }
  if (chosen != nullptr) return 0;
  std::fputs("Give --target=text, npy, npz, safetensors, cache_entry, bundle or workload.\n",
             stderr);
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  is_refused([&] { chosen->read(text_of(data, size)); });
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  if (!chosen->holds_expressions || seed % 2 == 0) return LLVMFuzzerMutate(data, size, room);
  std::minstd_rand random(seed);
  return give(with_another_number(std::string(text_of(data, size)), random), data, room);
}

std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                      const std::uint8_t* second, std::size_t second_size,
                                      std::uint8_t* child, std::size_t room, unsigned seed) {
  if (chosen->read != read_text) return 0;
  std::minstd_rand random(seed);
  return give(with_operand_replaced(std::string(text_of(first, first_size)),
                                    text_of(second, second_size), random),
              child, room);
}
}

}  // namespace fuzz
