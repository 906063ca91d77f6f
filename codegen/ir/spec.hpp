#pragma once

// What is baked into a kernel and what is passed to it.

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "codegen/ir/transfer.hpp"

namespace ixjit {

/// An extent or stride that is worth baking, unless it keeps changing.
struct Bakeable {
  std::string_view role;  ///< for the log: "extent", "stride", "bound"
  std::int64_t value;
};

/// Decides which Bakeables a kernel is passed instead. This one bakes them all.
class Baking {
 public:
  virtual ~Baking() = default;

  /// One flag a number. `outline` stands for everything else about the code.
  virtual std::vector<bool> passed(const Digest& /*outline*/, std::span<const Bakeable> numbers) {
    return std::vector<bool>(numbers.size(), false);
  }

  /// Whether shapes have changed so often that a schedule which cannot pass its extents, such as a
  /// tile of shuffles over rows of this very length, is not worth a compile. `outline` is that of
  /// the code which it would give.
  virtual bool shuns(const Digest& /*outline*/) { return false; }

  /// Whether a loop of this extent is likely to come again with another, so that its code should
  /// not depend on how long it is.
  virtual bool varies(std::int64_t /*extent*/) { return false; }

  /// Whether even the pieces keep changing, so that one stock kernel is better than another
  /// compile.
  virtual bool wants_stock() { return false; }
};

/// Passes every number that can be passed.
class NothingBaked : public Baking {
 public:
  /// With `shunning`, no schedule depends on the length of a row either.
  explicit NothingBaked(bool shunning = false) : shunning_(shunning) {}

  std::vector<bool> passed(const Digest& /*outline*/, std::span<const Bakeable> numbers) override {
    std::vector<bool> all(numbers.size(), true);
    return all;
  }
  bool shuns(const Digest& /*outline*/) override { return shunning_; }
  bool varies(std::int64_t /*extent*/) override { return shunning_; }

 private:
  bool shunning_;
};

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
  void bake(Number& number, std::string_view role);
  /// Numbers and Addresses that are always arguments.
  void pass(auto&... fields) { (pass_one(fields), ...); }

  /// Lists code. Strides and factors that a schedule may have leaned on are fixed: zero, and those
  /// of the loops from `first_fixed_loop` inward, up to a size of `largest_fixed`, unless they vary.
  void add(Code& code, std::size_t first_fixed_loop,
           std::int64_t largest_fixed = std::numeric_limits<std::int64_t>::max());

  /// Stands for all that has been listed, other than the values of numbers.
  Digest outline() const;

  struct Bound {
    Digest key;
    Arguments arguments;
  };

  /// Gives slots to what is passed. The fields that were listed must not have moved.
  Bound bind(Baking& baking);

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
  std::vector<Bakeable> bakeable_;
  std::vector<Number*> baked_;
  std::vector<Number*> passed_;
  std::vector<Address*> addresses_;
};

}  // namespace ixjit
