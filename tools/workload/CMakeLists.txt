# Workload files, made-up operands and timing: what the command, the benchmarks and the demo share.
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ixjit_workload STATIC ${sources})
ixjit_expose(tools/workload headers)
target_include_directories(ixjit_workload PUBLIC ${headers})
target_link_libraries(ixjit_workload PUBLIC ixjit fmt::fmt Threads::Threads
                      PRIVATE nlohmann_json::nlohmann_json)
