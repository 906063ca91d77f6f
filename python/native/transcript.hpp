#pragma once

// What Python code asked of one trace. Code that met changing numbers is run again with plain ones,
// and checked against this: it gets the same answers, and leaves nothing on the tape.

#include <cstddef>
#include <exception>
#include <functional>
#include <ixjit/expr.hpp>
#include <ixjit/internal/size.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "package.hpp"

namespace ixjit::python {

class Transcript : public std::enable_shared_from_this<Transcript> {
 public:
  struct Step {
    std::string name;
    Argument given;
    Argument result = none;
    std::exception_ptr failure = nullptr;
  };

  /// What `make` gives or throws. While checking, what it did the first time.
  Argument step(std::string name, Argument given,
                const std::function<Argument(const Argument& given)>& make);

  /// What Python sees of a number that is `plain` in this call: that, or one that records.
  nb::object show(Size size, nb::handle plain);

  /// From now on steps are checked. One that is new ends the checking, and pins all that was shown.
  void rewind() { checked_ = 0; }
  void pin_shown();

  /// The last step of a run. False if a run that was checked has left out a step of the first.
  bool conclude(Argument outcome);

  const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<Step> steps_;
  std::vector<Size> shown_;
  std::optional<std::size_t> checked_;  ///< the steps that were repeated so far
  bool has_diverged_ = false;
};

}  // namespace ixjit::python
