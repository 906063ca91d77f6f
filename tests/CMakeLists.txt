# Every tests/<folder>/**.cpp goes into one binary, and each folder is one ctest entry.

set(IXJIT_TEST_FOLDERS "" CACHE STRING "Build only these folders of tests/, such as 'base;codegen/cpu'")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources INCLUDE REGEX "/")
list(FILTER sources EXCLUDE REGEX "^(fuzz|stand_in)/")
if(NOT IXJIT_CPU)
  list(FILTER sources EXCLUDE REGEX "(^|/)cpu/|^tools/")
endif()
# These are about generated code, into which no sanitizer sees.
if(NOT IXJIT_CPU OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  list(FILTER sources EXCLUDE REGEX "^machines/")
endif()
if(NOT IXJIT_CUDA)
  list(FILTER sources EXCLUDE REGEX "(^|/)cuda/")
endif()

# A unity build then joins only the files of one folder.
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

set(support_sources ${sources})
list(FILTER support_sources INCLUDE REGEX "^(reference|support)/")
list(REMOVE_ITEM sources ${support_sources})
if(IXJIT_TEST_FOLDERS)
  list(JOIN IXJIT_TEST_FOLDERS "|" wanted)
  list(FILTER sources INCLUDE REGEX "^(${wanted})(/|\\.cpp$)")
endif()

add_library(ixjit_test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
add_executable(ixjit_tests main.cpp ${sources})
foreach(target ixjit_test_support ixjit_tests)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE ixjit_internal fmt::fmt doctest::doctest
                                          nlohmann_json::nlohmann_json)
  target_compile_definitions(
    ${target} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS IXJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                      IXJIT_WITH_CPU=$<BOOL:${IXJIT_CPU}> IXJIT_WITH_CUDA=$<BOOL:${IXJIT_CUDA}>)
endforeach()
if(NOT IXJIT_TEST_FOLDERS OR IXJIT_TEST_FOLDERS MATCHES "end_to_end|machines|support|templates")
  target_link_libraries(ixjit_tests PRIVATE ixjit_test_support)
endif()
if(sources MATCHES "(^|;)(tools|codegen/cuda)/")
  target_link_libraries(ixjit_tests PRIVATE ixjit_workload)
endif()

# Test bodies run once, so compiling them is what costs. The reference loops over every element.
target_compile_options(ixjit_tests PRIVATE -O0)
target_compile_options(ixjit_test_support PRIVATE -O1 -ffp-contract=off)

# The end-to-end tests take longest, so each of their files is an entry. Those run on the CPU.
set(entries ${sources})
list(TRANSFORM entries REPLACE "^end_to_end/(.*)\\.cpp$" "end_to_end:\\1")
list(TRANSFORM entries REPLACE "/.*" "")
list(REMOVE_DUPLICATES entries)
foreach(entry IN LISTS entries)
  if(NOT entry MATCHES "^end_to_end:(.*)")
    add_test(NAME ${entry} COMMAND ixjit_tests "--source-file=*tests/${entry}/*")
  elseif(IXJIT_CPU)
    add_test(NAME ${entry} COMMAND ixjit_tests "--source-file=*tests/end_to_end/${CMAKE_MATCH_1}.cpp")
  endif()
endforeach()

if("machines" IN_LIST entries)
  add_subdirectory(machines)
endif()
if(IXJIT_CUDA AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/CMakeLists.txt)
  add_subdirectory(stand_in)
endif()
if(IXJIT_FUZZ)
  add_subdirectory(fuzz)
endif()
