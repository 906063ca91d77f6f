file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ixjit_bench ${sources})
ixjit_expose(bench headers)
target_include_directories(ixjit_bench PRIVATE ${headers})
target_link_libraries(ixjit_bench PRIVATE ixjit ixjit_workload benchmark::benchmark)
target_compile_definitions(ixjit_bench PRIVATE IXJIT_WORKLOADS="${CMAKE_CURRENT_SOURCE_DIR}/workloads.jsonl")

# The rival gets the best that a compiler can do ahead of time.
set_source_files_properties(general_kernel.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native")

add_subdirectory(cache)
add_subdirectory(changing)
