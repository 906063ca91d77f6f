#pragma once

namespace ixjit {

/// A hash of the source code that decides what a kernel is and how it is called. The build makes
/// it.
const char* generator_digest();

}  // namespace ixjit
