# Every tests/FOLDER/test_NAME.c or .py is one test, FOLDER/NAME, labelled FOLDER.
# The programs are built only on request (the target "tests"), so a plain build needs no cmocka.
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
find_package(Python3 COMPONENTS Interpreter)
if(NOT CMOCKA_FOUND OR NOT Python3_FOUND)
  return()
endif()

file(GLOB HELPERS CONFIGURE_DEPENDS support/*.c fuzz/*.c)
list(FILTER HELPERS EXCLUDE REGEX "/fuzz/main.c$")
add_library(perch_testing STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:perch_objects> ${HELPERS})
target_include_directories(perch_testing PUBLIC ../include ../src .)
target_compile_definitions(perch_testing PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(perch_testing PUBLIC perch::dependencies PkgConfig::CMOCKA)
add_custom_target(tests)

add_executable(replay EXCLUDE_FROM_ALL capture/replay.c)
target_link_libraries(replay PRIVATE perch_testing)
add_dependencies(tests replay)

if(PERCH_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/main.c)
  target_link_libraries(fuzzer PRIVATE perch_testing -fsanitize=fuzzer)
endif()

file(GLOB TESTS CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c */test_*.py)
if(PERCH_FOR_GUEST)
  list(FILTER TESTS INCLUDE REGEX "^vm/")
endif()
foreach(source ${TESTS})
  string(REGEX MATCH "(.*)/test_(.*)\\.(.*)" _ ${source})
  set(folder ${CMAKE_MATCH_1})
  set(name ${CMAKE_MATCH_2})
  if(CMAKE_MATCH_3 STREQUAL "c")
    add_executable(test_${folder}_${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(test_${folder}_${name} PRIVATE perch_testing)
    add_dependencies(tests test_${folder}_${name})
    add_test(NAME ${folder}/${name} COMMAND test_${folder}_${name})
  else()
    add_test(NAME ${folder}/${name}
             COMMAND ${Python3_EXECUTABLE} -B -m unittest -v ${folder}/test_${name}.py
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  set_tests_properties(${folder}/${name} PROPERTIES
    LABELS ${folder} TIMEOUT 900 ENVIRONMENT PERCH_BUILD=${PROJECT_BINARY_DIR})
  if(folder STREQUAL "vm" AND NOT PERCH_FOR_GUEST) # these reconfigure the machine that they run on
    set_tests_properties(${folder}/${name} PROPERTIES DISABLED ON)
  endif()
endforeach()
