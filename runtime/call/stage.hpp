#pragma once

#include <cstddef>
#include <ixjit/context.hpp>
#include <memory>
#include <vector>

#include "runtime/back_end.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

/// A Program, compiled. A Function is one Stage, or several if a shape depends on data.
struct Stage {
  std::shared_ptr<const Executable> executable;
  std::vector<TensorType> results;
  std::vector<std::size_t> result_bytes;  ///< if they are dense
  std::size_t workspace_bytes = 0;        ///< with room to align it
  std::size_t index_checks = 0;
  bool is_shared = false;  ///< it is passed numbers that could be baked

  /// Allocates its workspace if the context has too little.
  void run(BackEnd& back_end, const void* const* inputs, void* const* outputs,
           const Context& context) const {
    if (workspace_bytes == 0) {
      executable->run({inputs, outputs, nullptr}, context);
    } else {
      run_with_workspace(back_end, inputs, outputs, context);
    }
  }

  /// The memory that it takes itself, roughly.
  std::size_t held_bytes() const;

 private:
  void run_with_workspace(BackEnd& back_end, const void* const* inputs, void* const* outputs,
                          const Context& context) const;
};

/// How a Stage is to be compiled.
struct StageOptions {
  std::string_view name;  ///< of the Function
  Alignments alignments = {};

  /// The same for each of a run of signatures that may come to share kernels. None bakes them.
  std::optional<Digest> lineage = {};
  bool is_explained = false;
};

Stage compile_stage(Runtime::State& runtime, const Traced& traced, const Program& program,
                    const StageOptions& options);

/// Memory on the device that lasts until the call returns, from the context's allocator or ours.
Tensor allocate_scratch(BackEnd& back_end, std::size_t bytes, const Context& context);

/// The bytes of a row-major tensor of a valid type.
std::size_t dense_bytes(const TensorType& type);

}  // namespace ixjit
