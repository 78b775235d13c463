cmake_minimum_required(VERSION 3.21)
project(perch VERSION 0.2.0 LANGUAGES C DESCRIPTION "A fast profiler for Linux, and its library")

option(PERCH_WERROR "Treat compiler warnings as errors" OFF)
set(PERCH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
                    -Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers
                    $<$<BOOL:${PERCH_WERROR}>:-Werror>)
if(PERCH_SANITIZE)
  add_compile_options(-fsanitize=${PERCH_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PERCH_SANITIZE})
endif()

set(PERCH_MODULES libzstd zlib liblzma libdeflate json-c)
include(packaging/dependencies.cmake)

# Of these, only the headers are needed. All libraries but the last are loaded on first use.
find_path(PFM_HEADERS perfmon/pfmlib_perf_event.h REQUIRED)
find_path(DEBUGINFOD_HEADERS elfutils/debuginfod.h REQUIRED)
find_path(CAPSTONE_HEADERS capstone/capstone.h REQUIRED)
find_path(CURSES_HEADERS curses.h REQUIRED)
find_path(DWARF_HEADERS dwarf.h REQUIRED)

file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.c)
add_library(perch_objects OBJECT ${LIBRARY_SOURCES})
target_include_directories(perch_objects PUBLIC include src)
target_include_directories(perch_objects SYSTEM PUBLIC
                           ${PFM_HEADERS} ${DEBUGINFOD_HEADERS} ${CAPSTONE_HEADERS} ${DWARF_HEADERS})
target_link_libraries(perch_objects PUBLIC perch::dependencies)
set_source_files_properties(src/base/version.c PROPERTIES
                            COMPILE_DEFINITIONS PERCH_VERSION="${PROJECT_VERSION}")
include(web/embed.cmake)

add_library(perch_shared SHARED $<TARGET_OBJECTS:perch_objects>)
set(VERSION_SCRIPT ${PROJECT_SOURCE_DIR}/packaging/libperch.map)
target_link_options(perch_shared PRIVATE LINKER:--version-script=${VERSION_SCRIPT})
set_target_properties(perch_shared PROPERTIES OUTPUT_NAME perch VERSION ${PROJECT_VERSION}
                                              SOVERSION 0 LINK_DEPENDS ${VERSION_SCRIPT})

# The archive holds one merged object whose hidden symbols are local, so that the library's plain
# internal names cannot clash with a program's.
add_custom_command(OUTPUT libperch.o
  COMMAND ${CMAKE_LINKER} -r -o libperch.o $<TARGET_OBJECTS:perch_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden libperch.o
  DEPENDS perch_objects $<TARGET_OBJECTS:perch_objects>
  COMMAND_EXPAND_LISTS)
add_library(perch_static STATIC libperch.o)
set_target_properties(perch_static PROPERTIES OUTPUT_NAME perch LINKER_LANGUAGE C)

foreach(kind shared static)
  target_include_directories(perch_${kind} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(perch_${kind} PRIVATE perch::dependencies)
  set_target_properties(perch_${kind} PROPERTIES EXPORT_NAME ${kind})
  add_library(perch::${kind} ALIAS perch_${kind})
endforeach()

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS cli/*.c)
add_executable(perch ${CLI_SOURCES})
target_include_directories(perch SYSTEM PRIVATE ${CURSES_HEADERS})
target_link_libraries(perch PRIVATE perch_static)
add_executable(perch::perch ALIAS perch)

if(PROJECT_IS_TOP_LEVEL)
  file(GLOB PROGRAMS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} examples/*.c bench/*.c)
  foreach(source ${PROGRAMS})
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE perch_shared)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  endforeach()

  include(packaging/install.cmake)
  include(packaging/static.cmake)
  enable_testing()
  add_subdirectory(tests)
endif()
