# The licences of the libraries that are compiled into what we install, from their own packages.

set(notices ${PROJECT_BINARY_DIR}/notices)
file(REMOVE_RECURSE ${notices})

# ixjit_notice(name file [end]): the file's text, up to `end`. IXJIT_NOTICE_<name> overrides the file.
function(ixjit_notice name file)
  if(IXJIT_NOTICE_${name})
    set(file ${IXJIT_NOTICE_${name}})
  endif()
  if(NOT EXISTS "${file}")
    message(${IXJIT_MISSING_NOTICE} "The licence of ${name} is not at ${file}. Before you pass this "
                                    "build on, name it with -DIXJIT_NOTICE_${name}=FILE.")
    return()
  endif()
  file(READ ${file} text)
  if(ARGC GREATER 2)
    string(FIND "${text}" "${ARGV2}" length)
    string(SUBSTRING "${text}" 0 ${length} text)
  endif()
  file(WRITE ${notices}/${name}.txt "${text}")
endfunction()

function(ixjit_debian_notice name package)
  ixjit_notice(${name} /usr/share/doc/${package}/copyright)
endfunction()

# The arguments are those of install(DIRECTORY).
function(ixjit_install_notices)
  install(DIRECTORY ${notices}/ ${ARGN})
endfunction()

set(IXJIT_MISSING_NOTICE STATUS CACHE STRING "How a licence that is not found is reported: STATUS or FATAL_ERROR")

ixjit_debian_notice(Abseil libabsl-dev)
ixjit_debian_notice(DLPack libdlpack-dev)
ixjit_debian_notice(fmt libfmt-dev)
ixjit_debian_notice(xxHash libxxhash-dev)
if(IXJIT_LLVM)
  ixjit_debian_notice(LLVM llvm-${LLVM_VERSION_MAJOR}-dev)
endif()
if(IXJIT_TOOLS)
  ixjit_debian_notice(CLI11 libcli11-dev)
  ixjit_debian_notice(minizip libminizip-dev)
  ixjit_debian_notice(nlohmann_json nlohmann-json3-dev)
endif()
# Debian's notices for Abseil, LLVM and DLPack refer to this text.
ixjit_notice(Apache-2.0 /usr/share/common-licenses/Apache-2.0)
