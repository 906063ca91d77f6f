#include "tests/stand_in/half.hpp"

#include <algorithm>
#include <cmath>

namespace stand_in {

unsigned short f32_to_f16(float value) {
  if (std::isnan(value)) return 0x7fff;
  const float size = std::min(std::fabs(value), 65536.0F);
  const int exponent = size == 0 ? -14 : std::max(std::ilogb(size), -14);
  // A significand that rounds up to 2048 carries into the exponent, as it should.
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<unsigned short>((std::signbit(value) ? 0x8000 : 0) + (exponent + 14) * 1024 +
                                     significand);
}

float f16_to_f32(unsigned short bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float size = std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 1024),
                          std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

}  // namespace stand_in
