#pragma once

#include "base/cpu_target.hpp"

namespace ixjit::cpu {

/// What the size of a whole Move settles for each of its routines. Where that size varies, it has
/// three classes, each behind one guard: small; shared among threads, with prefetches; streaming.
struct Circumstances {
  const CpuTarget& target;
  bool is_small = false;  ///< one thread runs it, so what varies needs no tasks and no more guards
  bool prefetches = false;
  bool streams = false;
  bool may_tie = true;             ///< the code may be tied to the lengths of short rows
  bool reads_task_buffer = false;  ///< along the last loop that is given
};

}  // namespace ixjit::cpu
