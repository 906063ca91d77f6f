# What goes into the wheel, beside the Python sources.

# A wheel holds no links, so the library has one name.
set_property(TARGET ixjit PROPERTY VERSION)
set_property(TARGET ixjit PROPERTY SOVERSION)
target_sources(ixjit PRIVATE ${PROJECT_SOURCE_DIR}/cmake/older_glibc.cpp)
install(TARGETS ixjit LIBRARY DESTINATION ixjit/lib COMPONENT python)

set_target_properties(ixjit_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
install(TARGETS ixjit_python LIBRARY DESTINATION ixjit COMPONENT python)

add_dependencies(ixjit_python ixjit_command)
set_target_properties(ixjit_command PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS ixjit_command RUNTIME DESTINATION ixjit/bin COMPONENT python)

include(${PROJECT_SOURCE_DIR}/cmake/notices.cmake)

function(ixjit_python_notice distribution)
  set(script [[
import importlib.metadata, sys
files = [f for f in importlib.metadata.files(sys.argv[1]) if f.name.startswith("LICENSE")]
print(min(files, key=lambda f: (".dist-info" not in f.parts[0], len(f.parts))).locate())]])
  execute_process(COMMAND ${Python_EXECUTABLE} -c "${script}" ${distribution} OUTPUT_VARIABLE file
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  ixjit_notice(${distribution} "${file}" ${ARGN})
endfunction()

ixjit_python_notice(nanobind)
ixjit_notice(robin_map ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h "#ifndef")
# Only NumPy's headers are compiled in. The rest of its file is about what its own wheel carries.
ixjit_python_notice(numpy "----")
# auditwheel copies this library in. It leaves zlib to the system.
if(IXJIT_LLVM AND LLVM_ENABLE_ZSTD)
  ixjit_debian_notice(zstd libzstd-dev)
endif()
ixjit_install_notices(DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python)
