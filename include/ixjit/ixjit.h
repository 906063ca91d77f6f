// The C interface, for C99 and later and for other languages' bindings.
//
// - A function that can fail returns a status, and `ixjit_last_error` says why. None throws.
// - A struct starts with its `size`, which the caller sets: `ixjit_context c = {.size = sizeof c};`
//   Zero is every other field's default, and a null pointer to options or a context is all zeros.
// - Nothing that is passed in is kept after the call.
// - Any number of threads may use a handle, and handles may be destroyed in any order.

#ifndef IXJIT_IXJIT_H
#define IXJIT_IXJIT_H

#include <stddef.h>
#include <stdint.h>

// Any DLPack from 0.6 on will do. A program that has its own copy may include that first.
#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// NOLINTBEGIN(performance-enum-size): C cannot choose one

/// What a failure is about.
typedef enum ixjit_status {
  IXJIT_OK = 0,
  IXJIT_INDEX_ERROR = 1,    ///< an index, a key or a mask's shape
  IXJIT_VALUE_ERROR = 2,    ///< a shape, axis, option, syntax or result; a null handle
  IXJIT_TYPE_ERROR = 3,     ///< a dtype
  IXJIT_MEMORY_ERROR = 4,   ///< an allocation that cannot be met
  IXJIT_RUNTIME_ERROR = 5,  ///< the device or the compiler
} ixjit_status;

/// DLPack's codes for the 8-bit dtypes that its older headers do not name.
enum { IXJIT_DL_BOOL = 6, IXJIT_DL_FLOAT8_E4M3FN = 10, IXJIT_DL_FLOAT8_E5M2 = 12 };

// NOLINTEND(performance-enum-size)

/// The message of this thread's last failure, or "". It lasts until the thread's next failure.
const char* ixjit_last_error(void);

/// The library's version, such as "0.1.0".
const char* ixjit_version(void);

/// One device, its threads and its kernel cache.
typedef struct ixjit_runtime ixjit_runtime;

/// An expression over named operands, of any shapes, strides and dtypes.
typedef struct ixjit_function ixjit_function;

/// A function fixed to operand types, whose extents are numbers or names. It takes bare pointers.
typedef struct ixjit_plan ixjit_plan;

/// What is left zero comes from the environment variable named beside it, or else its default.
typedef struct ixjit_runtime_options {
  size_t size;
  DLDevice device;         ///< the CPU, or `{kDLCUDA, n}`
  const char* cache_dir;   ///< IXJIT_CACHE_DIR
  const char* cache_size;  ///< IXJIT_CACHE_SIZE, such as "500M"; "0" turns the cache off
  const char* cpu;         ///< IXJIT_CPU, such as "x86-64-v2"
  int32_t threads;         ///< IXJIT_THREADS
  int32_t log;             ///< IXJIT_LOG: 1 is on, and -1 is off
  const char* compile;     ///< IXJIT_COMPILE: "wait", "background", "never" or "error"
  const char* record;      ///< IXJIT_RECORD, a workload file to append to; "" turns it off
  const char* bundle;      ///< IXJIT_BUNDLE, a file to serve from; likewise
} ixjit_runtime_options;

/// Counts since the runtime was made.
typedef struct ixjit_stats {
  size_t size;
  uint64_t compiles;     ///< kernels compiled
  uint64_t plans;        ///< signatures traced and planned
  uint64_t memory_hits;  ///< kernels that a new plan found loaded
  uint64_t disk_hits;    ///< kernels that a new plan found in the cache folder or the bundle
  uint64_t fallbacks;    ///< calls answered without their kernel
} ixjit_stats;

/// Makes a runtime. Like the other `create` functions, it sets the handle to null if it fails.
ixjit_status ixjit_runtime_create(const ixjit_runtime_options* options, ixjit_runtime** runtime);

/// Like the other `destroy` functions, it ignores a null handle.
void ixjit_runtime_destroy(ixjit_runtime* runtime);

/// Waits for a GPU's `CUstream`, and fails if a kernel on it met a bad index.
ixjit_status ixjit_runtime_synchronize(const ixjit_runtime* runtime, void* stream);

/// Fills in `stats`.
ixjit_status ixjit_runtime_stats(const ixjit_runtime* runtime, ixjit_stats* stats);

/// One share of a kernel's work.
typedef void (*ixjit_task)(void* job, int64_t index);

/// What the host program lends to one call. The callbacks run on the calling thread, and return.
typedef struct ixjit_context {
  size_t size;
  void* user;    ///< the first argument of each callback
  void* stream;  ///< the `CUstream` to launch on

  /// Scratch memory on the call's device, at any address.
  void* workspace;
  size_t workspace_bytes;

  /// Runs `task(job, 0)` to `task(job, count - 1)` in any order on any threads, and returns when
  /// all are done. It is used in place of ixjit's threads, which then never start.
  void (*parallel_for)(void* user, int64_t count, ixjit_task task, void* job);

  /// Gives `bytes` bytes for a row-major result, aligned to 16 on a GPU; or null if it cannot, or
  /// `bytes` is 0. `type` lasts until it returns. The memory stays yours, also if the call fails.
  void* (*allocate_result)(void* user, size_t result, const DLTensor* type, size_t bytes);

  /// Gives scratch memory where `workspace` does not do, or null if it cannot.
  void* (*allocate_workspace)(void* user, size_t bytes);

  /// Takes that memory back before the call returns. A GPU may use it until `stream` gets there.
  void (*free_workspace)(void* user, void* memory);

  /// For a plan with named extents: their values in this run, in order of first appearance.
  const int64_t* extents;
  size_t extent_count;
} ixjit_context;

/// The options of one function.
typedef struct ixjit_function_options {
  size_t size;
  const char* name;          ///< what the cache and the log call it; by default its text
  int32_t nondeterministic;  ///< 1 lets float scatters give other bits from run to run
  int32_t integers_first;    ///< 1 applies PyTorch's rule to subscripts, rather than NumPy's
} ixjit_function_options;

/// Facts about a function. What it points to lasts as long as the handle.
typedef struct ixjit_function_info {
  size_t size;
  const char* const* input_names;  ///< in the order that a call takes the inputs
  size_t input_count;
} ixjit_function_info;

/// Makes a function from the text form, such as "take(table, ids, axis=0)".
ixjit_status ixjit_function_create(const ixjit_runtime* runtime, const char* text,
                                   const ixjit_function_options* options,
                                   ixjit_function** function);

void ixjit_function_destroy(ixjit_function* function);

/// Fills in `info`.
ixjit_status ixjit_function_describe(const ixjit_function* function, ixjit_function_info* info);

/// Runs it. `results` may overlap the inputs, which are as if read first. With a `result_count` of
/// 0, the context's `allocate_result` is asked for each result in turn.
ixjit_status ixjit_function_call(const ixjit_function* function, const DLTensor* inputs,
                                 size_t input_count, const DLTensor* results, size_t result_count,
                                 const ixjit_context* context);

/// Tells `found` each result's type in turn, without compiling. An extent of -1 is unknown, both
/// ways. Here and in a plan, a DLTensor is a type: its data, offset and device are not read.
ixjit_status ixjit_function_infer(const ixjit_function* function, const DLTensor* inputs,
                                  size_t input_count,
                                  void (*found)(void* user, size_t result, const DLTensor* type),
                                  void* user);

/// Gives the negative number that stands for `name`, such as "batch", in the shape or strides of a
/// plan's types. Equal names are equal extents.
ixjit_status ixjit_named_extent(const char* name, int64_t* extent);

/// The values that a named extent may take, both ends included.
typedef struct ixjit_extent_range {
  const char* name;
  int64_t least;
  int64_t most;
} ixjit_extent_range;

/// The terms of a plan, beyond its inputs' types.
typedef struct ixjit_plan_options {
  size_t size;
  const DLTensor* results;  ///< their layouts; by default row-major, or that of the input they are
  const int64_t* in_place;  ///< for each result, the input that it is, or -1
  size_t result_count;      ///< the length of those two, where they are not null
  size_t alignment;         ///< of every pointer; by default 1 on the CPU and 16 on a GPU

  const ixjit_extent_range* extents;  ///< a name that is left out is 1 to 2^31 - 1
  size_t extent_count;
} ixjit_plan_options;

/// Facts about a plan. What it points to lasts as long as the handle.
typedef struct ixjit_plan_info {
  size_t size;
  const DLTensor* results;  ///< their types; an extent that changes is a name's number, or -1
  size_t result_count;
  size_t workspace_bytes;  ///< scratch memory that is enough for any run
  size_t kernels;          ///< the most launches in a run, index checks and grouping aside

  const ixjit_extent_range* extents;  ///< in the order in which a run takes their values
  size_t extent_count;
} ixjit_plan_info;

/// Compiles for these types, and for all values of their names. A value error when a shape depends
/// on a tensor's data.
ixjit_status ixjit_plan_create(const ixjit_function* function, const DLTensor* inputs,
                               size_t input_count, const ixjit_plan_options* options,
                               ixjit_plan** plan);

void ixjit_plan_destroy(ixjit_plan* plan);

/// Fills in `info`.
ixjit_status ixjit_plan_describe(const ixjit_plan* plan, ixjit_plan_info* info);

/// For a run with these values of the named extents, tells `found` each result's type in turn, and
/// gives the scratch memory that it needs. `found` and `workspace_bytes` may be null.
ixjit_status ixjit_plan_at(const ixjit_plan* plan, const int64_t* extents, size_t extent_count,
                           void (*found)(void* user, size_t result, const DLTensor* type),
                           void* user, size_t* workspace_bytes);

/// Runs on the address of each operand's element zero, and refuses those that break the plan's
/// terms. Given its workspace, it takes no lock and allocates nothing.
ixjit_status ixjit_plan_run(const ixjit_plan* plan, const void* const* inputs, size_t input_count,
                            void* const* results, size_t result_count,
                            const ixjit_context* context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
