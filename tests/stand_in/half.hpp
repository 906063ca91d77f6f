#pragma once

namespace stand_in {

/// PTX's `cvt.rn.f16.f32`, which gives every NaN the same bits.
unsigned short f32_to_f16(float value);
float f16_to_f32(unsigned short bits);

}  // namespace stand_in
