# A libcuda.so.1 that runs generated kernels on the host, and a libnvrtc.so.13 that hands it their
# source. They are for tests alone, and never installed.

set(folder ${PROJECT_BINARY_DIR}/stand-in)

add_library(ixjit_stand_in SHARED contexts.cpp grid.cpp half.cpp host_compiler.cpp memory.cpp
                                  modules.cpp streams.cpp traffic.cpp)
set_target_properties(ixjit_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(ixjit_stand_in_nvrtc SHARED nvrtc.cpp ${PROJECT_SOURCE_DIR}/jit/cuda/nvrtc_search.cpp)
set_target_properties(ixjit_stand_in_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)

foreach(target ixjit_stand_in ixjit_stand_in_nvrtc)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} UNITY_BUILD OFF)
  target_sources(${target} PRIVATE built_files.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE STAND_IN_BUILD_DIR="${folder}"
                                               STAND_IN_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  # Sanitizers cannot follow its fibers from stack to stack.
  target_compile_options(${target} PRIVATE -O1 -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
endforeach()
add_dependencies(ixjit_stand_in ixjit_stand_in_nvrtc)

add_dependencies(ixjit_tests ixjit_stand_in)
target_sources(ixjit_tests PRIVATE gpu.cpp)
target_compile_definitions(ixjit_tests PRIVATE STAND_IN_BUILD_DIR="${folder}")

# With a toolkit at hand, our declarations of the driver's calls are held against NVIDIA's.
find_path(IXJIT_CUDA_H_DIR cuda.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(IXJIT_CUDA_H_DIR)
  target_include_directories(ixjit_tests SYSTEM PRIVATE ${IXJIT_CUDA_H_DIR})
  target_compile_definitions(ixjit_tests PRIVATE IXJIT_HAS_CUDA_H)
endif()

# Each case costs two compiles, so there are fewer random ones than on the CPU.
foreach(entry IN LISTS entries)
  if(entry MATCHES "^end_to_end:(.*)")
    add_test(NAME ${entry}:cuda COMMAND ixjit_tests "--source-file=*tests/end_to_end/${CMAKE_MATCH_1}.cpp")
    set_tests_properties(${entry}:cuda PROPERTIES ENVIRONMENT "IXJIT_TEST_DEVICE=cuda;IXJIT_TEST_COUNT=4")
    if(NOT "$ENV{CI}" STREQUAL "true")
      set_tests_properties(${entry}:cuda PROPERTIES SKIP_REGULAR_EXPRESSION "CUDA needs NVRTC")
    endif()
  endif()
endforeach()
