# `cmake --install`: the library and its headers, the command, and the files by which CMake and
# pkg-config find them. Every path in those is relative, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ixjit)
install(TARGETS ixjit EXPORT ixjit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ixjit TYPE INCLUDE PATTERN internal EXCLUDE)
install(EXPORT ixjit NAMESPACE ixjit:: FILE ixjitTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ixjitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/ixjitConfig.cmake ${PROJECT_BINARY_DIR}/ixjitConfigVersion.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ixjit.pc.in ixjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ixjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(IXJIT_TOOLS)
  file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ixjit_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/${library_from_command})
  install(TARGETS ixjit_command)
endif()

include(cmake/notices.cmake)
ixjit_install_notices(DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices)
