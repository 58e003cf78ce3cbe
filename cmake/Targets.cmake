# How a layer and its tests are declared.

include(Unity)

if(CUZK_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
  add_custom_target(unit_tests)
endif()

# Optimising a test or instrumented code takes longer than the rest of compiling it, and pays only
# for targets that do arithmetic.
function(cuzk_optimise_only_arithmetic target)
  if(target MATCHES "api|apps|commands|cuzk_prover|engine|two_cards|observe|net|grpc|lotus|daemon|base_test|filecoin_test|sectors_test|trees_test|damocles")
    target_compile_options(${target} PRIVATE -O0)
  endif()
endfunction()

# cuzk_layer(name SOURCES files... [USES libraries...]) makes the library cuzk_<name>.
function(cuzk_layer name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  add_library(cuzk_${name} STATIC ${arg_SOURCES})
  cuzk_keep_clashes_apart(${arg_SOURCES})
  if(CUZK_SANITIZE)
    cuzk_optimise_only_arithmetic(cuzk_${name})
  endif()
  target_include_directories(cuzk_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(cuzk_${name} PUBLIC ${arg_USES})
endfunction()

# cuzk_test(name SOURCES files... USES libraries...) makes the program tests/<name>_test.
function(cuzk_test name)
  if(NOT CUZK_TESTS)
    return()
  endif()
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  set(CMAKE_UNITY_BUILD ON)  # GoogleTest's headers are then compiled once for each program.
  add_executable(${name}_test ${arg_SOURCES})
  cuzk_keep_clashes_apart(${arg_SOURCES})
  cuzk_optimise_only_arithmetic(${name}_test)
  add_dependencies(unit_tests ${name}_test)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_test TEST_PREFIX "${name}." DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()
