#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <variant>

namespace ixjit {

/// A number without a dtype. It takes the dtype of the tensor that it meets.
struct Scalar {
  /// An integer beyond 64 bits, as the nearest double. A bound clamps it; an integer dtype refuses.
  struct Huge {
    double nearest;
  };

  /// A complex number.
  struct Complex {
    double real;
    double imaginary;
  };

  /// Opaque: an integer or a float that changes from call to call. Only the compiler makes one.
  struct Varying {
    std::uint32_t tape;
    std::uint32_t entry;
    bool is_float;
  };

  /// `uint64_t` holds only what `int64_t` cannot.
  std::variant<bool, std::int64_t, std::uint64_t, Huge, double, Complex, Varying> value =
      std::int64_t{0};

  /// From any number. By default 0.
  Scalar() = default;
  Scalar(Huge huge) : value(huge) {}
  Scalar(Complex complex) : value(complex) {}
  Scalar(Varying varying) : value(varying) {}

  template <std::floating_point T>
  Scalar(T number) : value(static_cast<double>(number)) {}

  template <std::integral T>
  Scalar(T number) {
    if constexpr (std::same_as<T, bool>) {
      value = number;
    } else if (number > 0 && static_cast<std::uint64_t>(number) >
                                 std::uint64_t{std::numeric_limits<std::int64_t>::max()}) {
      value = static_cast<std::uint64_t>(number);
    } else {
      value = static_cast<std::int64_t>(number);
    }
  }

  /// From `std::complex`, without the cost of its header.
  template <class T>
    requires requires(const T& number) { number.real() + number.imag(); }
  Scalar(const T& number) : value(Complex{number.real(), number.imag()}) {}
};

}  // namespace ixjit
