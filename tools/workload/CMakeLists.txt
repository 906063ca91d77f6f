# Workload files, made-up operands and timing: what the command, the benchmarks and the demo share.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# It names no ixjit library, so that the tests can link it with their own.
add_library(ixjit_workload OBJECT ${sources})
ixjit_expose(tools/workload headers)
target_include_directories(ixjit_workload PUBLIC ${headers} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ixjit_workload PUBLIC fmt::fmt Threads::Threads
                      PRIVATE nlohmann_json::nlohmann_json)
