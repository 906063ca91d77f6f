#pragma once

// The whole C++ interface. Start with Runtime, in runtime.hpp.
//
// Later releases add fields at the end of the options structs, and values at the end of the enums.
// So name the fields that you set, as in `{.mode = IndexMode::clip}`.

#include <ixjit/error.hpp>
#include <ixjit/function.hpp>
#include <ixjit/operations.hpp>
#include <ixjit/plan.hpp>
#include <ixjit/runtime.hpp>
#include <ixjit/tensor.hpp>
