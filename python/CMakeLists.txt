# The package is laid out in the build folder, where PYTHONPATH=<build>/python imports it.

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_hint
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG HINTS ${nanobind_hint})
if(NOT nanobind_FOUND OR NOT Python_NumPy_FOUND)
  message(FATAL_ERROR "Building the Python package needs: ${Python_EXECUTABLE} -m pip install nanobind numpy")
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/ixjit)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ixjit ixjit/*.py ixjit/*.pyi
     ixjit/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ixjit/${module} ${package}/${module} SYMBOLIC)
endforeach()

# Our warnings are not for nanobind's own sources, which are built from this folder too.
get_directory_property(our_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(ixjit_python NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN ixjit ${sources})
target_compile_options(ixjit_python PRIVATE ${our_options} $<$<CONFIG:Release>:-O2>)
# The warm call passes through most of these files, and is quicker when they inline into each other.
set_target_properties(ixjit_python PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(ixjit_python PRIVATE ixjit ixjit_runtime_dlpack Python::NumPy)
target_compile_definitions(ixjit_python PRIVATE IXJIT_WITH_CPU=$<BOOL:${IXJIT_CPU}>)
set_target_properties(ixjit_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  include(wheel.cmake)
endif()
