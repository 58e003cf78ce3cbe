include_directories("${CMAKE_CURRENT_SOURCE_DIR}")

set(cuda "none")
if(CUZK_HAVE_CUDA)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " cuda)
  string(REPLACE "-real" "" cuda "${cuda}")
  set(cuda "${CMAKE_CUDA_COMPILER_VERSION}, architectures ${cuda}")
endif()
set(version_source "${CMAKE_CURRENT_BINARY_DIR}/version.cc")
add_custom_target(
  cuzk_version
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}"
          "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" "-DCUDA=${cuda}"
          "-DTEMPLATE=${CMAKE_CURRENT_SOURCE_DIR}/cuzk/version.cc.in" "-DOUTPUT=${version_source}"
          -P "${PROJECT_SOURCE_DIR}/cmake/Version.cmake"
  BYPRODUCTS "${version_source}"
  COMMENT "Hashing the sources"
  VERBATIM)

cuzk_layer(build_description SOURCES "${version_source}")

cuzk_layer(commands
  SOURCES cuzk/benchmark.cc cuzk/benchmark_report.cc cuzk/curl.cc cuzk/device_start.cc
          cuzk/doctor.cc cuzk/key_check.cc cuzk/key_commands.cc cuzk/key_fetch.cc cuzk/key_folder.cc
          cuzk/key_sources.cc cuzk/processor.cc cuzk/program.cc
          cuzk/check_report.cc cuzk/sector_commands.cc cuzk/sector_lists.cc
  USES cuzk_build_description cuzk_daemon cuzk_damocles cuzk_cpu cuzk_cuda cuzk_sectors)
add_executable(cuzk cuzk/main.cc)
target_link_libraries(cuzk PRIVATE cuzk_commands)

cuzk_layer(bench_commands
  SOURCES cuzk-bench/commands.cc cuzk-bench/compare.cc cuzk-bench/gen_vanilla.cc
          cuzk-bench/history.cc cuzk-bench/inspect.cc cuzk-bench/proof_types.cc
          cuzk-bench/proving.cc cuzk-bench/record.cc
          cuzk-bench/request_flags.cc cuzk-bench/soak.cc cuzk-bench/trace.cc cuzk-bench/typed_input.cc
  USES cuzk_api cuzk_build_description cuzk_circuits cuzk_groth16 cuzk_sectors)
add_executable(cuzk-bench cuzk-bench/main.cc)
target_link_libraries(cuzk-bench PRIVATE cuzk_bench_commands)

cuzk_test(apps SOURCES cuzk/benchmark_report_test.cc cuzk/benchmark_test.cc
          cuzk/key_check_test.cc cuzk/key_fetch_test.cc cuzk/key_folder_test.cc
          cuzk/processor_test.cc cuzk/sector_lists_test.cc
          cuzk-bench/commands_test.cc cuzk-bench/inspect_test.cc
          cuzk-bench/record_test.cc cuzk-bench/request_flags_test.cc
          USES cuzk_commands cuzk_bench_commands)

if(CUZK_TESTS)
  target_compile_definitions(apps_test PRIVATE CUZK_EXPECTED_DIR="${PROJECT_SOURCE_DIR}/tests/expected")
endif()
