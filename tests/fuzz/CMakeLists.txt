# One program holds every libFuzzer target. scripts/fuzz runs them.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ixjit_fuzz ${sources})
target_include_directories(ixjit_fuzz PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ixjit_fuzz PRIVATE ixjit_internal ixjit_tensor_files ixjit_workload)
target_compile_options(ixjit_fuzz PRIVATE -fsanitize=fuzzer-no-link)
target_link_options(ixjit_fuzz PRIVATE -fsanitize=fuzzer)

# The tests share these objects, so they only count edges: tracing comparisons would slow them down.
get_property(layers GLOBAL PROPERTY ixjit_layers)
foreach(target IN LISTS layers ITEMS ixjit_tensor_files ixjit_workload)
  target_compile_options(${target} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
endforeach()
