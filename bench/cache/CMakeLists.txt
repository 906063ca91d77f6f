add_executable(ixjit_cache_bench main.cpp)
target_link_libraries(ixjit_cache_bench PRIVATE ixjit ixjit_workload)
target_compile_definitions(ixjit_cache_bench PRIVATE IXJIT_WORKLOADS="${PROJECT_SOURCE_DIR}/bench/workloads.jsonl")
