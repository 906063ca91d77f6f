#pragma once

// The whole C++ interface. Start with Runtime, in runtime.hpp.

#include <ixjit/error.hpp>
#include <ixjit/function.hpp>
#include <ixjit/operations.hpp>
#include <ixjit/plan.hpp>
#include <ixjit/runtime.hpp>
#include <ixjit/tensor.hpp>
