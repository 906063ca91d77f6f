# A layer is one folder, built as one target. Its include path holds links to itself and to the
# layers that it uses, and nothing else, so a wrong-way #include does not compile.

function(ixjit_expose folder result)
  string(REPLACE "/" "_" name ${folder})
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root}/${folder})
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${folder}/*.hpp)
  foreach(header IN LISTS headers)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${root}/${header} SYMBOLIC)
  endforeach()
  set(${result} ${root} PARENT_SCOPE)
endfunction()

# ixjit_layer(folder USES targets... [SEES folders...]): SEES gives the headers of an interface that
# this layer implements.
function(ixjit_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;SEES")
  string(REPLACE "/" "_" target ixjit_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(${target} OBJECT ${sources})
  foreach(seen IN LISTS folder layer_SEES)
    ixjit_expose(${seen} root)
    target_include_directories(${target} PUBLIC ${root})
  endforeach()
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${IXJIT_XXHASH_INCLUDE_DIR})
  target_link_libraries(${target} PUBLIC ${layer_USES})
  set_property(GLOBAL APPEND PROPERTY ixjit_layers ${target})
endfunction()

# Makes `ixjit`, the shared library, and `ixjit_internal`, the same code with its insides in view.
function(ixjit_link_layers)
  get_property(layers GLOBAL PROPERTY ixjit_layers)

  add_library(ixjit SHARED)
  add_library(ixjit::ixjit ALIAS ixjit)
  target_link_libraries(ixjit PRIVATE ${layers})
  target_include_directories(ixjit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_include_directories(ixjit SYSTEM PUBLIC $<BUILD_INTERFACE:${IXJIT_DLPACK_INCLUDE_DIR}>)
  # A project in C alone has no C++ compiler to ask this of.
  target_compile_features(ixjit INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  # The C++ interface's structs may grow in a minor release.
  set_target_properties(ixjit PROPERTIES VERSION ${PROJECT_VERSION} LINK_DEPENDS ${exports}
                                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # Other libraries bring their own LLVM, so ours stays hidden. Unless linked as needed, it drags in z3.
  target_link_options(ixjit PRIVATE LINKER:--as-needed,--gc-sections,--version-script=${exports})
  target_sources(ixjit PRIVATE ${PROJECT_SOURCE_DIR}/cmake/no_exit_destructors.cpp)
  target_link_options(ixjit PRIVATE LINKER:--wrap=__cxa_atexit)

  if(IXJIT_TESTS OR PROJECT_IS_TOP_LEVEL)
    add_library(ixjit_internal STATIC EXCLUDE_FROM_ALL)
    target_link_libraries(ixjit_internal PUBLIC ${layers})
    target_link_options(ixjit_internal INTERFACE LINKER:--as-needed,--gc-sections)
  endif()
endfunction()

# Gives `target` the function `generator_digest()`, which hashes the sources under these folders.
# Only that one line is recompiled when they change.
function(ixjit_digest_sources target)
  list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.[ch]pp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(JOIN sources "\n" lines)
  set(stem ${PROJECT_BINARY_DIR}/generator_digest)
  set(script ${PROJECT_SOURCE_DIR}/cmake/generator_digest.cmake)
  file(GENERATE OUTPUT ${stem}.txt CONTENT "${lines}\n")
  add_custom_command(
    OUTPUT ${stem}.cpp
    COMMAND ${CMAKE_COMMAND} -DLIST=${stem}.txt -DOUTPUT=${stem}.cpp -P ${script}
    DEPENDS ${sources} ${stem}.txt ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${stem}.cpp)
  set_source_files_properties(${stem}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
