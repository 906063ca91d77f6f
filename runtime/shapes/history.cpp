#include "runtime/shapes/history.hpp"

#include <algorithm>
#include <cctype>
#include <fmt/core.h>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace ixjit {
namespace {

/// A program with this few shapes is not changing them. The rest of a budget of eight compiles is
/// for the schedules that a sequence passes through as it grows.
constexpr std::size_t most_baked_variants = 3;

/// After this many shared kernels too, a back end is asked for its stock one, if it has one.
constexpr std::size_t most_shared_variants = 4;

/// Rows of one length need a tied schedule or two; more mean that the length itself is changing.
constexpr std::size_t most_tied_outlines = 3;

/// Bounds on memory. A lineage that is forgotten costs its few compiles again.
constexpr std::size_t most_history_bytes = std::size_t{4} << 20;
constexpr std::size_t usual_lineage_bytes = std::size_t{1} << 10;
constexpr std::size_t most_routines = 256;

/// A few tenths of a second at memory's speed, against milliseconds for a compile.
constexpr std::int64_t hot_bytes = std::int64_t{2} << 30;

/// However large its tensors, a step of a sequence that comes only a few times is not hot.
constexpr std::int64_t least_hot_calls = 64;

/// A routine's outline, and how many before it in the same request have that outline.
using RoutineId = std::pair<Digest, int>;
using Values = std::vector<std::int64_t>;

Values values_of(std::span<const Bakeable> numbers) {
  Values values;
  for (const Bakeable& number : numbers) values.push_back(number.value);
  return values;
}

}  // namespace

struct ShapeHistory::Lineage {
  struct Routine {
    Values values;             ///< those that are not passed are baked in
    std::vector<bool> passed;  ///< these only ever increase, so the last kernel serves them all
    int widenings = 0;
  };

  Mutex mutex;
  std::set<Digest> variants;
  std::set<Digest> shared_variants;
  std::set<std::int64_t> steady;  ///< the values that every variant so far has had
  std::set<Digest> tied_outlines;
  std::map<RoutineId, Routine> routines;
};

namespace {

using Lineage = ShapeHistory::Lineage;

/// Bakes everything, and notes what that was.
class Witness final : public Baking {
 public:
  std::vector<bool> passed(const Digest& outline, std::span<const Bakeable> numbers) override {
    routines_[{outline, repeats_[outline]++}] = values_of(numbers);
    return Baking::passed(outline, numbers);
  }

  bool shuns(const Digest& outline) override {
    tied_outlines_.insert(outline);
    return false;
  }

  void testify(Lineage& lineage) const {
    std::string variant;
    std::set<std::int64_t> values;
    for (const auto& [id, numbers] : routines_) {
      variant += to_string(id.first);
      for (const std::int64_t value : numbers) variant += fmt::format(" {}", value);
      values.insert(numbers.begin(), numbers.end());
    }
    const std::lock_guard lock(lineage.mutex);
    if (routines_.empty() || !lineage.variants.insert(digest_of(variant)).second) return;
    if (lineage.variants.size() == 1) lineage.steady = values;
    std::erase_if(lineage.steady, [&](std::int64_t value) { return !values.contains(value); });
    lineage.tied_outlines.insert(tied_outlines_.begin(), tied_outlines_.end());
    for (const auto& [id, numbers] : routines_) {
      Lineage::Routine& routine = lineage.routines[id];
      routine.passed.resize(numbers.size());
      for (std::size_t at = 0; at < std::min(numbers.size(), routine.values.size()); ++at) {
        if (numbers[at] != routine.values[at]) routine.passed[at] = true;
      }
      routine.values = numbers;
    }
  }

 private:
  std::map<Digest, int> repeats_;
  std::map<RoutineId, Values> routines_;
  std::set<Digest> tied_outlines_;
};

/// Passes what the lineage has seen change, or has no reason to think steady.
class Sharing final : public Baking {
 public:
  Sharing(Lineage& lineage, bool wants_stock) : lineage_(lineage), wants_stock_(wants_stock) {}

  std::vector<bool> passed(const Digest& outline, std::span<const Bakeable> numbers) override {
    const RoutineId id{outline, repeats_[outline]++};
    const Values values = values_of(numbers);
    const std::lock_guard lock(lineage_.mutex);
    if (lineage_.routines.size() > most_routines && !lineage_.routines.contains(id)) {
      shared_ = true;
      return NothingBaked().passed(outline, numbers);
    }
    Lineage::Routine& routine = lineage_.routines[id];
    if (routine.values.size() != values.size()) {
      routine = {values, {}};
      for (const std::int64_t value : values) {
        routine.passed.push_back(!lineage_.steady.contains(value));
      }
    }
    widen(routine, values);
    shared_ = shared_ || std::ranges::count(routine.passed, true) > 0;
    variant_ += fmt::format("{} {} ", to_string(outline), std::ranges::count(routine.passed, true));
    return routine.passed;
  }

  bool shuns(const Digest& outline) override {
    const std::lock_guard lock(lineage_.mutex);
    if (lineage_.tied_outlines.size() < most_tied_outlines) lineage_.tied_outlines.insert(outline);
    const bool shunned = !lineage_.tied_outlines.contains(outline);
    shared_ = shared_ || shunned;
    return shunned;
  }

  bool varies(std::int64_t extent) override {
    const std::lock_guard lock(lineage_.mutex);
    const bool is_steady = lineage_.steady.contains(extent);
    shared_ = shared_ || !is_steady;
    return !is_steady;
  }

  bool wants_stock() override { return wants_stock_; }

  bool shared() const { return shared_ || wants_stock_; }

  /// Counts kernels and not compiles, so that a later process makes the same choices.
  void count_variant() const {
    const std::lock_guard lock(lineage_.mutex);
    if (lineage_.shared_variants.size() < most_shared_variants) {
      lineage_.shared_variants.insert(digest_of(variant_));
    }
  }

 private:
  /// Numbers that start to change one by one must not cost a compile each.
  static void widen(Lineage::Routine& routine, const Values& values) {
    bool widened = false;
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (routine.passed[at] || routine.values[at] == values[at]) continue;
      routine.passed[at] = true;
      widened = true;
    }
    if (widened && ++routine.widenings > 1) routine.passed.assign(values.size(), true);
  }

  Lineage& lineage_;
  std::map<Digest, int> repeats_;
  std::string variant_;
  bool wants_stock_;
  bool shared_ = false;
};

bool is_changing(Lineage& lineage) {
  const std::lock_guard lock(lineage.mutex);
  return lineage.variants.size() >= most_baked_variants;
}

bool has_shared_enough(Lineage& lineage) {
  const std::lock_guard lock(lineage.mutex);
  return lineage.shared_variants.size() >= most_shared_variants;
}

ShapeHistory::Compiled compile_shared(BackEnd& back_end, Request request, Lineage& lineage) {
  const auto attempt = [&](bool cached_only, bool wants_stock) {
    Sharing sharing(lineage, wants_stock);
    request.baking = &sharing;
    request.cached_only = cached_only;
    ShapeHistory::Compiled compiled{back_end.compile(request), sharing.shared()};
    if (compiled.executable) sharing.count_variant();
    return compiled;
  };
  ShapeHistory::Compiled compiled = attempt(has_shared_enough(lineage), false);
  return compiled.executable ? compiled : attempt(false, true);
}

}  // namespace

Digest family_of(std::string_view name) {
  std::string kept;
  for (const char letter : name) {
    const auto before = static_cast<unsigned char>(kept.empty() ? ' ' : kept.back());
    const bool in_word = std::isalnum(before) != 0 || before == '_';
    if (in_word || letter < '0' || letter > '9') kept += letter;
  }
  return digest_of(kept);
}

Digest lineage_of(const Digest& parent, std::size_t stage, std::span<const TensorType> types) {
  std::string text = fmt::format("{} {} ", to_string(parent), stage);
  for (const TensorType& type : types) {
    text += {static_cast<char>(type.dtype), static_cast<char>(type.shape.size())};
  }
  return digest_of(text);
}

std::int64_t calls_worth_a_compile(std::size_t bytes) {
  return std::max(least_hot_calls,
                  hot_bytes / std::max<std::int64_t>(static_cast<std::int64_t>(bytes), 1));
}

std::shared_ptr<Lineage> ShapeHistory::find(const Digest& lineage) {
  const std::lock_guard lock(mutex_);
  if (const auto* known = lineages_.use(lineage.low)) return *known;
  auto fresh = std::make_shared<Lineage>();
  lineages_.add(lineage.low, fresh, usual_lineage_bytes);
  lineages_.trim(most_history_bytes);
  return fresh;
}

ShapeHistory::Compiled ShapeHistory::compile(BackEnd& back_end, Request request,
                                             const Digest& lineage) {
  const std::shared_ptr<Lineage> past = find(lineage);
  // Even while shapes change, a baked kernel that is loaded or on disk is the best there is.
  Witness witness;
  request.baking = &witness;
  request.cached_only = is_changing(*past);
  Compiled baked{back_end.compile(request)};
  if (!baked.executable) return compile_shared(back_end, std::move(request), *past);
  if (!request.cached_only) witness.testify(*past);
  return baked;
}

}  // namespace ixjit
