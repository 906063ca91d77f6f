#pragma once

// What is baked into a kernel and what is passed to it.

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "codegen/ir/transfer.hpp"

namespace ixjit {

/// Which of the numbers that could be baked are. With `nothing`, plans for any values share code.
enum class Baking : std::uint8_t { fixed_numbers, nothing };

/// What one launch passes to its code, by slot.
struct Arguments {
  std::vector<Pointer> pointers;
  std::vector<Size> numbers;
};

/// Reads a schedule field by field, then turns it into a kernel spec in place. An emitter sees only
/// that spec, so two schedules with one key have the same code. List every field that it reads.
class Spec {
 public:
  /// Choices that shape the code: integers, enums, and lists of them.
  void fix(const auto&... choices) { (fix_one(choices), ...); }
  /// An inner extent or stride. One that varies is passed.
  void bake(Number& number);
  /// Numbers and Addresses that are always arguments.
  void pass(auto&... fields) { (pass_one(fields), ...); }

  /// Lists code. Strides and factors that a schedule may have leaned on are fixed: zero, and those
  /// of the loops from `first_fixed_loop` inward, up to a size of `largest_fixed`, unless they
  /// vary.
  void add(Code& code, std::size_t first_fixed_loop,
           std::int64_t largest_fixed = std::numeric_limits<std::int64_t>::max());

  struct Bound {
    Digest key;
    Arguments arguments;
  };

  /// Gives slots to what is passed. The fields that were listed must not have moved.
  Bound bind(Baking baking);

 private:
  template <class T>
  void fix_one(const T& choice) {
    if constexpr (requires { choice.size(); }) {
      fix_word(std::ssize(choice));
      for (const auto& each : choice) fix_one(each);
    } else {
      fix_word(static_cast<std::int64_t>(choice));
    }
  }
  void fix_word(std::int64_t word);
  void pass_one(Number& number);
  void pass_one(Address& address);

  std::string outline_;
  std::vector<Number*> baked_;
  std::vector<Number*> passed_;
  std::vector<Address*> addresses_;
};

}  // namespace ixjit
