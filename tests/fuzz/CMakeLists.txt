# With CUZK_FUZZ, each fuzz target becomes a program. Without it they are still compiled, so that a
# change which breaks one is noticed.
option(CUZK_FUZZ "Link the fuzz targets with libFuzzer; tests/fuzz/run sets this up" OFF)

add_library(fuzz_driver OBJECT driver.cc)
target_include_directories(fuzz_driver PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(fuzz_driver PUBLIC cuzk_base)

function(cuzk_fuzzer name)
  if(CUZK_FUZZ)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cc)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_driver ${ARGN})
endfunction()

cuzk_fuzzer(json cuzk_filecoin)
cuzk_fuzzer(porep cuzk_api)
cuzk_fuzzer(bincode cuzk_filecoin)
cuzk_fuzzer(key cuzk_cpu GTest::gmock)
cuzk_fuzzer(lotus cuzk_lotus)
cuzk_fuzzer(damocles cuzk_damocles)
cuzk_fuzzer(sector cuzk_sectors GTest::gmock)
