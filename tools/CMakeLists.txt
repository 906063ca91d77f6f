file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ixjit_command ${sources})
set_target_properties(ixjit_command PROPERTIES OUTPUT_NAME ixjit)
ixjit_expose(tools headers)
target_include_directories(ixjit_command PRIVATE ${headers})
target_link_libraries(ixjit_command PRIVATE ixjit ixjit_workload CLI11::CLI11 nlohmann_json::nlohmann_json)

# CLI11 runs once and is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
