# Every tests/<folder>/**.cpp goes into one binary, and each folder is one ctest entry.

set(IXJIT_TEST_FOLDERS "" CACHE STRING "Build only these folders of tests/, such as 'base;codegen/cpu'")

find_package(doctest REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources INCLUDE REGEX "/")
list(FILTER sources EXCLUDE REGEX "^stand_in/")
if(NOT IXJIT_CPU)
  list(FILTER sources EXCLUDE REGEX "(^|/)cpu/")
endif()
if(NOT IXJIT_CUDA)
  list(FILTER sources EXCLUDE REGEX "(^|/)cuda/")
endif()
if(IXJIT_TEST_FOLDERS)
  set(wanted ${IXJIT_TEST_FOLDERS})
  if(wanted MATCHES "end_to_end|support")
    list(APPEND wanted reference support)
  endif()
  list(JOIN wanted "|" wanted)
  list(FILTER sources INCLUDE REGEX "^(${wanted})(/|\\.cpp$)")
endif()

add_executable(ixjit_tests main.cpp ${sources})
target_include_directories(ixjit_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ixjit_tests PRIVATE ixjit_internal fmt::fmt doctest::doctest
                                          nlohmann_json::nlohmann_json)
target_compile_definitions(
  ixjit_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS IXJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                      IXJIT_WITH_CPU=$<BOOL:${IXJIT_CPU}> IXJIT_WITH_CUDA=$<BOOL:${IXJIT_CUDA}>)

# Test bodies run once, so compiling them is what costs. The reference loops over every element.
foreach(source IN LISTS sources ITEMS main.cpp)
  if(source MATCHES "^(reference|support)/")
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-O1;-ffp-contract=off")
  else()
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -O0)
  endif()
endforeach()

set(folders ${sources})
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders reference support)
foreach(folder IN LISTS folders)
  add_test(NAME ${folder} COMMAND ixjit_tests "--source-file=*tests/${folder}/*")
endforeach()

if(IXJIT_CUDA AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/CMakeLists.txt)
  add_subdirectory(stand_in)
endif()
