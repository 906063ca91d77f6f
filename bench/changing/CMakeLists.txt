add_executable(ixjit_changing_bench main.cpp)
target_link_libraries(ixjit_changing_bench PRIVATE ixjit ixjit_workload)
target_compile_definitions(ixjit_changing_bench
                           PRIVATE IXJIT_WORKLOADS="${PROJECT_SOURCE_DIR}/bench/workloads.jsonl")
