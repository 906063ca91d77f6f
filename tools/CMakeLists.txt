# The readers and writers of tensor files, which the fuzzers link too.
file(GLOB sources CONFIGURE_DEPENDS files/*.cpp)
add_library(ixjit_tensor_files OBJECT ${sources})
ixjit_expose(tools/files headers)
target_include_directories(ixjit_tensor_files PUBLIC ${headers})
target_include_directories(ixjit_tensor_files SYSTEM PRIVATE ${IXJIT_MINIZIP_INCLUDE_DIR})
target_link_libraries(ixjit_tensor_files PUBLIC ixjit_workload ${IXJIT_MINIZIP_LIBRARY} ZLIB::ZLIB
                      PRIVATE nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS *.cpp bench/*.cpp)
add_executable(ixjit_command ${sources})
set_target_properties(ixjit_command PROPERTIES OUTPUT_NAME ixjit)
foreach(folder tools tools/bench)
  ixjit_expose(${folder} headers)
  target_include_directories(ixjit_command PRIVATE ${headers})
endforeach()
target_link_libraries(ixjit_command PRIVATE ixjit ixjit_tensor_files ixjit_workload CLI11::CLI11
                                            nlohmann_json::nlohmann_json)

# CLI11 runs once and is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
