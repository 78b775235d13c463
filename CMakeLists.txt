cmake_minimum_required(VERSION 3.20)
project(perch VERSION 0.1.0 LANGUAGES C)

option(PERCH_WERROR "Treat compiler warnings as errors" OFF)
set(PERCH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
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

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET
                  libzstd zlib liblzma libdeflate json-c)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(PFM_LIBRARY pfm REQUIRED)
set(PERCH_LINKS PkgConfig::DEPENDENCIES ${IBERTY_LIBRARY} ${PFM_LIBRARY} Threads::Threads
                ${CMAKE_DL_LIBS} m)

file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.c)
add_library(perch_objects OBJECT ${LIBRARY_SOURCES})
target_include_directories(perch_objects PUBLIC include src)
target_link_libraries(perch_objects PUBLIC ${PERCH_LINKS})
set_source_files_properties(src/base/version.c PROPERTIES
                            COMPILE_DEFINITIONS PERCH_VERSION="${PROJECT_VERSION}")
include(web/embed.cmake OPTIONAL)

add_library(perch_shared SHARED $<TARGET_OBJECTS:perch_objects>)
target_include_directories(perch_shared PUBLIC include)
target_link_libraries(perch_shared PRIVATE ${PERCH_LINKS})
target_link_options(perch_shared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(perch_shared PROPERTIES OUTPUT_NAME perch VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR})

# The archive holds one merged object whose hidden symbols are local, so that the library's plain
# internal names cannot clash with a program's.
add_custom_command(OUTPUT libperch.o
  COMMAND ${CMAKE_LINKER} -r -o libperch.o $<TARGET_OBJECTS:perch_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden libperch.o
  DEPENDS perch_objects $<TARGET_OBJECTS:perch_objects>
  COMMAND_EXPAND_LISTS)
add_library(perch_static STATIC libperch.o)
target_include_directories(perch_static PUBLIC include)
target_link_libraries(perch_static PRIVATE ${PERCH_LINKS})
set_target_properties(perch_static PROPERTIES OUTPUT_NAME perch LINKER_LANGUAGE C)

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS cli/*.c)
add_executable(perch ${CLI_SOURCES})
target_link_libraries(perch PRIVATE perch_static)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(GLOB PROGRAMS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} examples/*.c bench/*.c)
  foreach(source ${PROGRAMS})
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE perch_shared)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  endforeach()

  enable_testing()
  add_subdirectory(tests)
endif()
