# Defines perch::dependencies: what the library links to, given PERCH_MODULES for pkg-config.
# Both the build and an installed perch-config.cmake include this file.
if(TARGET perch::dependencies)
  return()
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PERCH_DEPENDENCIES REQUIRED IMPORTED_TARGET ${PERCH_MODULES})
find_library(PERCH_IBERTY iberty REQUIRED)

add_library(perch::dependencies INTERFACE IMPORTED GLOBAL)
target_link_libraries(perch::dependencies INTERFACE
                      PkgConfig::PERCH_DEPENDENCIES ${PERCH_IBERTY} Threads::Threads ${CMAKE_DL_LIBS} m)
