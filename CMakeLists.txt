cmake_minimum_required(VERSION 3.25)
project(cuzk VERSION 0.1.0 LANGUAGES C CXX ASM)

option(CUZK_TESTS "Build the tests and benchmarks" ON)
option(CUZK_WERROR "Treat compiler warnings as errors" OFF)
set(CUZK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Toolchain)
include(Cuda)
include(Crates)
include(Targets)

# In dependency order: a layer includes only layers before it, which scripts/check-layers enforces.
foreach(layer base net math r1cs gadgets filecoin sectors circuits groth16 cpu cuda prover engine observe
              frontends daemon)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(apps)
add_subdirectory(deploy)
add_subdirectory(tests)
add_subdirectory(benchmarks)
