# What `cmake --install` and the Debian package hold. No installed file names the prefix, so one
# build serves any of them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_custom_command(TARGET perch POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E make_directory links
                   COMMAND ${CMAKE_COMMAND} -E create_symlink perch links/perf_to_profile)
install(TARGETS perch perch_shared EXPORT perch-shared INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS perch_static EXPORT perch-static INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_BINARY_DIR}/links/ TYPE BIN)
install(DIRECTORY include/perch TYPE INCLUDE)

# CMake's own stripping passes over archives.
install(CODE "if(CMAKE_INSTALL_DO_STRIP)
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_STRIP} --strip-debug
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/libperch.a\")
endif()")

# The modules are not in Requires.private, which users of the shared library would need installed.
list(TRANSFORM PERCH_DEPENDENCIES_STATIC_LIBRARIES PREPEND -l OUTPUT_VARIABLE PRIVATE_LIBRARIES)
list(JOIN PRIVATE_LIBRARIES " " PRIVATE_LIBRARIES)
file(RELATIVE_PATH INCLUDEDIR_FROM_LIBDIR
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(PC_LIBDIR "\${pcfiledir}/..")
set(PC_INCLUDEDIR "\${libdir}/${INCLUDEDIR_FROM_LIBDIR}")
configure_file(packaging/perch.pc.in installed/perch.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/installed/perch.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The build folder has one of its own, for use without installing. The loader does not look there.
set(PC_LIBDIR ${PROJECT_BINARY_DIR})
set(PC_INCLUDEDIR ${PROJECT_SOURCE_DIR}/include)
set(PC_RUN_PATH " -Wl,-rpath,\${libdir}")
configure_file(packaging/perch.pc.in perch.pc @ONLY)

set(CONFIG_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/perch)
list(JOIN PERCH_MODULES " " PERCH_MODULE_WORDS)
configure_file(packaging/perch-config.cmake.in perch-config.cmake @ONLY)
write_basic_package_version_file(perch-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT perch-shared NAMESPACE perch:: DESTINATION ${CONFIG_DIR})
install(EXPORT perch-static NAMESPACE perch:: DESTINATION ${CONFIG_DIR})
install(FILES ${PROJECT_BINARY_DIR}/perch-config.cmake ${PROJECT_BINARY_DIR}/perch-config-version.cmake
              packaging/dependencies.cmake DESTINATION ${CONFIG_DIR})

if(NOT CMAKE_CROSSCOMPILING AND NOT PERCH_SANITIZE) # the pages come from running the command
  add_custom_command(OUTPUT man1/perch.1
                     COMMAND ${CMAKE_CURRENT_LIST_DIR}/write-manual $<TARGET_FILE:perch> man1
                     DEPENDS perch packaging/write-manual packaging/manual.awk)
  add_custom_target(manual ALL DEPENDS man1/perch.1)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)
endif()

set(SHARE ${CMAKE_INSTALL_DATADIR})
install(FILES packaging/completion.bash DESTINATION ${SHARE}/bash-completion/completions RENAME perch)
foreach(folder site-functions vendor-completions) # under /usr, Debian's zsh reads only the second
  install(FILES packaging/completion.zsh DESTINATION ${SHARE}/zsh/${folder} RENAME _perch)
endforeach()
install(DIRECTORY fleet DESTINATION ${SHARE}/perch PATTERN __pycache__ EXCLUDE)
install(FILES fleet/perch-record.service DESTINATION lib/systemd/system)
install(DIRECTORY docs/ examples TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES packaging/NOTICE TYPE DOC)
install(FILES /usr/share/doc/libiberty-dev/copyright TYPE DOC RENAME copyright.libiberty OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The perch authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Records, reads and reports perf.data: the command, and the C library with its headers.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# What is loaded on first use is not seen by dpkg-shlibdeps.
file(STRINGS ${CAPSTONE_HEADERS}/capstone/capstone.h CAPSTONE_MAJOR REGEX "^#define CS_API_MAJOR")
string(REGEX MATCH "[0-9]+" CAPSTONE_MAJOR "${CAPSTONE_MAJOR}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libpfm4, libcapstone${CAPSTONE_MAJOR}, libncursesw6")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1, libc6-dbg")
include(CPack)
