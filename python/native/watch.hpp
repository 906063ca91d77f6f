#pragma once

// The captured state that traces read, kept so that a warm call compares it without running Python.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "package.hpp"

namespace ixjit::python {

/// How a value is read from its holder.
enum class Way : std::uint8_t {
  item,       ///< of a dict or a list
  attribute,  ///< as the object's dict or its class has it: no descriptor runs
  cell,
  call,  ///< `key(holder)`, or `holder()` if the key is None
};

/// The value now; null if there is none.
nb::object peek(Way way, nb::handle holder, nb::handle key);

/// Whether no trace can tell them apart. Numbers count by class and bits. Either may be null.
bool is_same(PyObject* a, PyObject* b, int depth = 0);

/// `_native.Length`, which stands for `len` among a module's globals during a trace. `peek` does
/// not see it. It calls no Python code of ours on the way to the user's, so that stays watched.
struct Length {
  nb::object traced_class;
};

/// It keeps alive only what takes no weak reference, and lets go of everything once another dies.
class Watch : public std::enable_shared_from_this<Watch> {
 public:
  void add(Way way, nb::handle holder, nb::handle key, nb::handle value);

  /// Keeps an object alive, whose death would otherwise end the watch.
  void keep(nb::handle object) { kept_.push_back(nb::borrow(object)); }

  /// From now on it does not hold.
  void end();
  bool has_ended() const { return has_ended_; }

  /// Whether every value is what it was.
  bool holds() const { return !has_ended_ && (readings_.empty() || readings_hold()); }

  /// The addresses of the objects that it reads.
  std::vector<std::uintptr_t> holders() const;

  /// Drops the readings of one holder, which someone else watches.
  void forget(nb::handle holder);

  std::size_t bytes() const { return bytes_; }

  /// For Python's collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  struct Reading {
    Way way;
    nb::handle holder;
    nb::handle key;
    nb::handle value;
  };

  bool readings_hold() const;
  void follow_life_of(nb::handle object);

  std::vector<Reading> readings_;
  std::vector<nb::object> kept_;  ///< what the readings point at, or weak references to it
  std::set<std::tuple<Way, PyObject*, PyObject*>> places_;
  nb::object on_death_;
  std::size_t bytes_ = 0;
  bool has_ended_ = false;
};

}  // namespace ixjit::python
