add_executable(ixjit_demo demo.cpp)
target_link_libraries(ixjit_demo PRIVATE ixjit ixjit_workload)
