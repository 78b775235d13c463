# The target "static": the command as one file that needs no shared library, in standalone/perch.
add_executable(static EXCLUDE_FROM_ALL $<TARGET_OBJECTS:perch> packaging/static_loader.c
               packaging/static_users.c)
add_dependencies(static perch)
target_include_directories(static SYSTEM PRIVATE ${PFM_HEADERS} ${CAPSTONE_HEADERS} ${CURSES_HEADERS})
target_link_directories(static PRIVATE ${PERCH_DEPENDENCIES_STATIC_LIBRARY_DIRS})
target_link_options(static PRIVATE -static LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=getpwnam_r)
# The archive goes by its path, because its target would bring the shared libraries along.
target_link_libraries(static PRIVATE $<TARGET_FILE:perch_static>
                      ${PERCH_DEPENDENCIES_STATIC_LIBRARIES} iberty pfm capstone ncursesw tinfo
                      Threads::Threads m)
set_target_properties(static PROPERTIES OUTPUT_NAME perch RUNTIME_OUTPUT_DIRECTORY standalone)
