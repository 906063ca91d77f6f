#include "templates/lowering/decide.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "templates/core/selection.hpp"
#include "templates/lowering/sketch.hpp"

namespace ixjit {
namespace {

/// Fusing recurses once a node.
constexpr int deepest_chain = 256;

/// Fused statements are rarely alike, so a long program would wait for hundreds of compiles, where
/// its single operations share a few kernels. There a statement takes in a second operation only
/// if that saves this much. A program is long if that many of its nodes lie that deep.
constexpr double price_of_novelty = 4 * price_of_step;
constexpr std::size_t nodes_in_long_program = 256;
constexpr std::size_t depth_in_long_program = 8;

/// Work of this share of a statement's price hides behind its loads and stores.
constexpr double hidden_share = 0.01;

/// Workspace below this is not worth a step to save.
constexpr double least_saved_bytes = 1 << 20;

/// What fusing all of a node would make its readers depend on.
struct Sources {
  std::size_t after = 0;  ///< the turn that follows the last scatter under it
  std::size_t depth = 0;
  Moment expiry = never;     ///< when the first of them is overwritten
  double bytes_at_risk = 0;  ///< the fewest that could be stored instead, to be safe from that
  double bytes_held = 0;     ///< of workspace, that they keep alive
};

/// A statement, and when it reads.
struct Consumer : Sketch {
  Consumer(Sketch::Context context, Moment when, double allocated)
      : Sketch(context), moment(when), until(when), bytes_before(allocated) {}

  Moment moment;
  Moment until;  ///< later, if it may not read what it writes at all
  double bytes_before;
  bool is_fold = false;
  bool is_free = false;  ///< it is there for a check, which most likely rides in another step
};

/// Of one node, by one statement.
struct Readings {
  std::shared_ptr<Consumer> by;
  std::vector<Sketch::Reading> places;
};

class Decider {
 public:
  Decider(const Traced& traced, const Memory& memory, Fates& fates, Program& program)
      : context_{fates, memory, program.terms_built},
        fates_(fates),
        sources_(fates.all().size()),
        readings_(fates.all().size()),
        is_field_(fates.all().size()) {
    for (Fate& fate : fates.all()) survey(fate);
    const auto is_deep = [](const Sources& under) { return under.depth > depth_in_long_program; };
    is_long_ = std::cmp_greater(std::ranges::count_if(sources_, is_deep), nodes_in_long_program);
    for (const Expr& result : traced.results) {
      if (!is_always_empty(shape_of(result))) post(whole(*result.node(), finale));
    }
  }

  void run() {
    for (std::size_t turn = sources_.size(); turn-- > 0;) decide(fates_.all()[turn]);
  }

 private:
  /// The same, as the node's users see it.
  Sources offered_by(const Fate& fate) const {
    const Node& node = *fate.node;
    Sources sources = sources_[fate.turn];
    if (is<Checked>(node)) return sources;
    const double bytes = bytes_in(node);
    if (is<Mapped>(node)) {
      sources.bytes_at_risk = std::min(sources.bytes_at_risk, bytes);
      sources.bytes_held = fate.users > 1 ? bytes : std::min(sources.bytes_held, bytes);
      return sources;
    }
    return {is<Scattered>(node) ? fate.turn + 1 : sources.after, sources.depth, fate.overwritten,
            bytes, node.operands.empty() || fate.home ? 0 : bytes};
  }

  void survey(Fate& fate) {
    const Node& node = *fate.node;
    Sources& sources = sources_[fate.turn];
    offers_.clear();
    for (const Expr& operand : node.operands) {
      const Sources& offer = offers_.emplace_back(offered_by(fates_[*operand.node()]));
      sources.after = std::max(sources.after, offer.after);
      sources.depth = std::max(sources.depth, offer.depth + 1);
      sources.bytes_held += offer.bytes_held;
    }
    for (const Sources& offer : offers_) {
      // What is overwritten before this node can run is left for the operand to save.
      if (offer.expiry == never || offer.expiry.turn < sources.after) continue;
      sources.expiry = std::min(sources.expiry, offer.expiry);
      sources.bytes_at_risk += offer.bytes_at_risk;
    }
    if (const auto* mapped = std::get_if<Mapped>(&node.rule);
        mapped != nullptr && mapped->priced_as) {
      is_field_[fates_[operand_of(node, 0)].turn] = true;
    }
    if (fates_.is_in_place(fate)) changes_.push_back(fate.first_write());
    fate.distinct = distinct_shape(node);
  }

  /// Of what is computed, only indices are worth the look.
  Shape distinct_shape(const Node& node) {
    Shape shape = node.shape;
    if (is_always_empty(shape)) return shape;
    if (const auto* checked = std::get_if<Checked>(&node.rule)) {
      shape = fates_[operand_of(node, 0)].distinct;
      if (checked->extents.size() > 1) shape.back() = node.shape.back();
      // One element stands for its repeats only if there are any.
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].is(1) && node.shape[axis] <= 0) return node.shape;
      }
    } else if (const Storage* storage = context_.memory.find(node)) {
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (storage->strides[axis].is(0)) shape[axis] = 1;
      }
    } else if (is<Mapped>(node) && is_integer(node.dtype) && shape.size() > 1) {
      shape = Sketch(context_).distinct_shape(node);
    }
    return shape;
  }

  std::shared_ptr<Consumer> reader_at(Moment moment) const {
    return std::make_shared<Consumer>(context_, moment, bytes_allocated_);
  }

  std::shared_ptr<Consumer> whole(const Node& node, Moment moment) const {
    std::shared_ptr<Consumer> reader = reader_at(moment);
    reader->copy(node);
    return reader;
  }

  /// Hands a statement's new readings to the nodes that they read.
  void post(const std::shared_ptr<Consumer>& reader) {
    for (Sketch::Reading& reading : reader->commit()) {
      std::vector<Readings>& list = readings_[fates_[*reading.node].turn];
      if (list.empty() || list.back().by != reader) list.push_back({reader, {}});
      list.back().places.push_back(std::move(reading));
    }
  }

  /// One entry a statement, in an order that does not depend on addresses.
  std::vector<Readings> collect(Fate& fate) {
    std::vector<Readings> joined;
    std::unordered_map<const Consumer*, std::size_t> entries;
    for (Readings& readings : std::exchange(readings_[fate.turn], {})) {
      fate.first_read = std::min(fate.first_read.value_or(never), readings.by->moment);
      fate.last_read = std::max(fate.last_read, readings.by->until);
      const auto [entry, is_new] = entries.try_emplace(readings.by.get(), joined.size());
      if (is_new) joined.push_back({readings.by, {}});
      std::ranges::move(readings.places, std::back_inserter(joined[entry->second].places));
    }
    return joined;
  }

  void decide(Fate& fate) {
    const Node& node = *fate.node;
    if (is<Checked>(node) && !is_always_empty(node.shape)) set_deadline(fate);
    std::vector<Readings> all = collect(fate);
    // Offsets and counts are read only so that their check comes first.
    const auto* checked = std::get_if<Checked>(&node.rule);
    if (checked != nullptr && checked->meaning != Checked::Meaning::index) {
      std::erase_if(all, [](const Readings& readings) { return !readings.by->is_free; });
    }
    fate.freed = fate.last_read;
    const bool has_heir = fate.heir != nullptr && fates_[*fate.heir].is_stored;
    if (has_heir) fate.freed = std::max(fate.freed, fates_[*fate.heir].freed);
    if (fate.heir != nullptr && !has_heir) fate.overwritten = never;
    if ((all.empty() && !has_heir) || context_.memory.find(node) != nullptr) return;

    if (fate.outlet != nullptr) return lead_to_outlet(fate, all);
    if (fate.fold != nullptr || (!is<Mapped>(node) && !is<Checked>(node))) {
      return store(fate, "only writing all of it tells what each element is");
    }
    std::string_view why = is<Mapped>(node) ? reason_in_memory(fate, all) : "";
    if (why.empty()) why = try_fusing(fate, all);
    if (!why.empty()) return store(fate, why);
    for (const Readings& readings : all) post(readings.by);
  }

  void lead_to_outlet(const Fate& fate, std::span<const Readings> all) {
    if (is<Folded>(*fate.node)) {
      const std::shared_ptr<Consumer> reader = reader_at(fates_[*fate.outlet].moment);
      reader->is_fold = true;
      reader->fold(*fate.node);
      return post(reader);
    }
    for (const auto& [reader, places] : all) {
      for (const Sketch::Reading& place : places) reader->fuse(place);
      post(reader);
    }
  }

  /// A check passes before its index is used, and before any input changes that it need not await.
  void set_deadline(Fate& fate) {
    const auto change = std::ranges::lower_bound(changes_, Moment{sources_[fate.turn].after});
    fate.moment = change == changes_.end() ? finale : *change;
    for (const Readings& readings : readings_[fate.turn]) {
      fate.moment = std::min(fate.moment, readings.by->moment);
    }
    const std::shared_ptr<Consumer> verifier = whole(*fate.node, fate.moment);
    verifier->is_free = true;
    post(verifier);
  }

  /// A value that cannot wait for its readers is stored where its expression is narrowest, so
  /// `x[i]` costs its rows or `x`, whichever is less.
  std::string_view reason_in_memory(const Fate& fate, std::span<const Readings> all) const {
    const Sources& sources = sources_[fate.turn];
    const double bytes = bytes_in(*fate.node);
    if (fate.last_read > sources.expiry && (fate.home || bytes <= sources.bytes_at_risk)) {
      return about_to_be_overwritten;
    }
    const auto waits_long = [&](const Readings& readings) {
      const double meanwhile = bytes_allocated_ - readings.by->bytes_before;
      return !readings.by->is_free && meanwhile > sources.bytes_held;
    };
    const bool frees = sources.bytes_held >= std::max(2 * bytes, least_saved_bytes);
    return frees && std::ranges::any_of(all, waits_long) ? "it frees more memory than it takes"
                                                         : "";
  }

  /// Fuses the node into all its readers, or says why not and leaves them as they were.
  std::string_view try_fusing(const Fate& fate, std::span<const Readings> all) {
    std::string_view why;
    double premium = 0;
    double hidden = 0;
    for (const auto& [reader, places] : all) {
      const Price before = reader->price();
      for (const Sketch::Reading& place : places) {
        reader->fuse(place);
        if (place.depth > deepest_chain) why = "the chain is very long";
      }
      const Price after = reader->price();
      if (places.front().depth > 0 && after.is_unwieldy_beside(before)) {
        why = "fused, it would give each element too many pieces or terms";
      }
      if (reader->is_free) continue;
      premium += after.total() - before.total();
      hidden += hidden_share * before.total();
      const bool is_novel = before.operations > 0 && after.operations > before.operations;
      if (is_long_ && is_novel) premium += price_of_novelty;
    }
    const bool is_only_copied = all.size() == 1 && all.front().places.back().depth == 0;
    if (is<Checked>(*fate.node) || is_only_copied) return "";
    // A fold prefetches its look-ups, which prices do not foresee. A field comes with its row.
    const bool feeds_folds =
        (is_gather(*fate.node) || is_field_[fate.turn]) &&
        std::ranges::all_of(all, [](const Readings& one) {
          return one.by->is_free || (one.by->is_fold && one.places.size() == 1);
        });
    if (why.empty() && !feeds_folds && premium > std::max(price_of_step, hidden) &&
        premium > price_of_storing(fate)) {
      why = "computing it where it is read costs more";
    }
    if (!why.empty()) {
      for (const Readings& readings : all) readings.by->undo();
    }
    return why;
  }

  double price_of_storing(const Fate& fate) const {
    Sketch alone(context_);
    alone.copy(*fate.node);
    const double copying = alone.price().total();
    alone.fuse(alone.commit().front());
    // In its home it needs no copy at the end.
    return price_of_step + alone.price().total() - (fate.home ? copying : 0);
  }

  void store(Fate& fate, std::string_view why) {
    const Node& node = *fate.node;
    fate.is_stored = true;
    fate.why = why;
    if (!fate.home && !fate.inherits) bytes_allocated_ += bytes_in(node);
    if (is<Scattered>(node)) return store_scattered(fate);

    const std::size_t turn =
        std::min({fate.turn, sources_[fate.turn].expiry.turn, fate.first_read->turn});
    fate.moment = {turn, Moment::Phase::ahead, fate.turn};
    if (is<Joined>(node)) {
      for (const Expr& piece : node.operands) {
        if (!is_always_empty(shape_of(piece))) post(whole(*piece.node(), fate.moment));
      }
      return;
    }
    const std::shared_ptr<Consumer> reader = reader_at(fate.moment);
    if (is<Mapped>(node)) {
      reader->copy(node);
      reader->fuse(reader->commit().front());
    } else if (is<Folded>(node)) {
      reader->is_fold = true;
      reader->fold(node);
    } else {
      reader->scan(node);
    }
    post(reader);
  }

  void store_scattered(Fate& fate) {
    const Node& node = *fate.node;
    fate.moment = fate.first_write();
    if (!fate.inherits) post(whole(operand_of(node, 0), fate.moment));
    if (is_always_empty(std::get<Scattered>(node.rule).extents)) return;
    const std::shared_ptr<Consumer> reader = reader_at({fate.turn, Moment::Phase::update});
    if (!reader->scatter(node)) reader->until.phase = Moment::Phase::after;
    post(reader);
  }

  Sketch::Context context_;
  Fates& fates_;
  std::vector<Sources> sources_;  ///< by turn, of the node's operands
  std::vector<Sources> offers_;
  std::vector<std::vector<Readings>> readings_;  ///< by turn
  std::vector<bool> is_field_;   ///< by turn: bytes of an input's rows that are loaded as one value
  std::vector<Moment> changes_;  ///< when inputs are written
  double bytes_allocated_ = 0;   ///< by the steps that are decided so far
  bool is_long_ = false;
};

}  // namespace

void decide(const Traced& traced, const Memory& memory, Fates& fates, Program& program) {
  Decider(traced, memory, fates, program).run();
}

}  // namespace ixjit
