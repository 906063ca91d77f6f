add_executable(ixjit_demo demo.cpp)
target_link_libraries(ixjit_demo PRIVATE ixjit ixjit_workload)

add_executable(ixjit_continuous_batching continuous_batching.cpp)
target_link_libraries(ixjit_continuous_batching PRIVATE ixjit)
if(IXJIT_TOOLS)
  add_dependencies(ixjit_continuous_batching ixjit_command)
endif()
