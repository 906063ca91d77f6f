// ixjit from C99: a call, a plan, a result whose size depends on data, and an error.
//
//   cc -std=c99 lookup.c $(pkg-config --cflags --libs ixjit)

#include <ixjit/ixjit.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ixjit_status status) {
  if (status == IXJIT_OK) return;
  fprintf(stderr, "ixjit: %s\n", ixjit_last_error());
  exit(EXIT_FAILURE);
}

static DLTensor row_major(void* data, DLDataType dtype, int rank, int64_t* shape) {
  DLTensor tensor = {
      .data = data, .device = {kDLCPU, 0}, .ndim = rank, .dtype = dtype, .shape = shape};
  return tensor;
}

static void print(const char* label, const float* values, int64_t count) {
  printf("%s:", label);
  for (int64_t k = 0; k < count; ++k) printf(" %g", values[k]);
  printf("\n");
}

typedef struct {
  float* values;
  int64_t count;
} Floats;

static void* allocate_floats(void* user, size_t result, const DLTensor* type, size_t bytes) {
  Floats* floats = user;
  (void)result;  // there is only one
  floats->count = type->shape[0];
  floats->values = malloc(bytes);
  return floats->values;
}

int main(void) {
  const DLDataType f32 = {kDLFloat, 32, 1};
  const DLDataType i64 = {kDLInt, 64, 1};
  float table[4][2] = {{0, 1}, {10, 11}, {20, 21}, {30, 31}};
  int64_t ids[3] = {3, 0, -2};
  float rows[3 * 2];
  const DLTensor inputs[2] = {row_major(table, f32, 2, (int64_t[]){4, 2}),
                              row_major(ids, i64, 1, (int64_t[]){3})};
  const DLTensor result = row_major(rows, f32, 2, (int64_t[]){3, 2});

  ixjit_runtime* runtime;
  ixjit_function* lookup;
  check(ixjit_runtime_create(NULL, &runtime));
  check(ixjit_function_create(runtime, "take(table, ids, axis=0)", NULL, &lookup));
  check(ixjit_function_call(lookup, inputs, 2, &result, 1, NULL));
  print("call", rows, 6);

  // A plan is fixed to these types, and takes bare pointers.
  ixjit_plan* plan;
  check(ixjit_plan_create(lookup, inputs, 2, NULL, &plan));
  ids[0] = 1;
  check(ixjit_plan_run(plan, (const void*[]){table, ids}, 2, (void*[]){rows}, 1, NULL));
  print("plan", rows, 6);

  // Given no results, a call asks for each once it knows the type.
  ixjit_function* select_large;
  Floats large = {NULL, 0};
  const ixjit_context context = {
      .size = sizeof context, .user = &large, .allocate_result = allocate_floats};
  check(ixjit_function_create(runtime, "x[x > 15]", NULL, &select_large));
  check(ixjit_function_call(select_large, inputs, 1, NULL, 0, &context));
  print("mask", large.values, large.count);
  free(large.values);

  ids[1] = 4;
  if (ixjit_function_call(lookup, inputs, 2, &result, 1, NULL) == IXJIT_INDEX_ERROR) {
    printf("error: %s\n", ixjit_last_error());
  }

  ixjit_plan_destroy(plan);
  ixjit_function_destroy(select_large);
  ixjit_function_destroy(lookup);
  ixjit_runtime_destroy(runtime);
  return 0;
}
