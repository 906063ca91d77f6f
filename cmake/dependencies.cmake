find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

if(IXJIT_CPU)
  # Debian keeps each LLVM in a folder of its own, and its package file accepts no version range.
  find_package(LLVM CONFIG REQUIRED HINTS /usr/lib/llvm-19 /usr/lib/llvm-20 /usr/lib/llvm-18)
  if(LLVM_VERSION_MAJOR LESS 18)
    message(FATAL_ERROR "ixjit needs LLVM 18 or later (Debian: llvm-19-dev), not ${LLVM_VERSION}")
  endif()
  llvm_map_components_to_libnames(llvm_libraries orcjit x86codegen x86disassembler aarch64codegen
                                  aarch64disassembler)
  add_library(ixjit_llvm INTERFACE)
  target_include_directories(ixjit_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
  target_link_libraries(ixjit_llvm INTERFACE ${llvm_libraries})
endif()
