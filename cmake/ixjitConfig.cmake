# find_package(ixjit) gives the target ixjit::ixjit, for C and C++.

if(TARGET ixjit::ixjit)
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/ixjitTargets.cmake)

# Only <ixjit/ixjit.h> needs DLPack's header, and a program may bring its own.
find_path(IXJIT_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(IXJIT_DLPACK_INCLUDE_DIR)
  target_include_directories(ixjit::ixjit INTERFACE ${IXJIT_DLPACK_INCLUDE_DIR})
endif()
