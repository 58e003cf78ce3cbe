# Finds nvcc and sets CUZK_HAVE_CUDA. Without nvcc the programs get the CPU backend alone.

option(CUZK_CUDA "Build the CUDA backend if nvcc is found" ON)
option(CUZK_CUDA_REQUIRED "Fail without an nvcc that knows every supported card" OFF)
set(CUZK_CUDA_ARCHITECTURES "" CACHE STRING "Such as 90; empty means Turing and later, with PTX")

set(CUZK_HAVE_CUDA OFF)
if(CUZK_CUDA AND NOT CUZK_NVCC)
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/cuda-toolkit" installed
                  OUTPUT_VARIABLE usable_nvcc ERROR_VARIABLE passed_over
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(passed_over AND NOT usable_nvcc)
    message(FATAL_ERROR "${passed_over}Run `make cuda` to fetch a toolkit that suits this machine. "
                        "Or pass -DCUZK_NVCC=<an nvcc> to build for another, or -DCUZK_CUDA=OFF.")
  endif()
  set(CUZK_NVCC "${usable_nvcc}" CACHE FILEPATH "The CUDA compiler" FORCE)
endif()
if(CUZK_CUDA_REQUIRED AND NOT CUZK_NVCC)
  message(FATAL_ERROR "There is no nvcc. Run `make cuda` first, or `make package CUDA=OFF` for a "
                      "package that cannot use a GPU.")
endif()
if(NOT CUZK_CUDA OR NOT CUZK_NVCC)
  message(STATUS "Building without CUDA")
  return()
endif()

execute_process(COMMAND "${CUZK_NVCC}" --version OUTPUT_VARIABLE nvcc_banner)
string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" nvcc_banner "${nvcc_banner}")
set(CUZK_CUDA_VERSION "${CMAKE_MATCH_1}")
if(CUZK_CUDA_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "${CUZK_NVCC} is CUDA ${CUZK_CUDA_VERSION}; cuzk needs 12 or 13. "
                      "Pass -DCUZK_NVCC=<a newer nvcc>, or -DCUZK_CUDA=OFF.")
endif()

if(CUZK_CUDA_REQUIRED AND CUZK_CUDA_VERSION VERSION_LESS 12.8)
  message(FATAL_ERROR "${CUZK_NVCC} is CUDA ${CUZK_CUDA_VERSION}; the RTX 50 series needs 12.8.")
endif()

if(CUZK_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES ${CUZK_CUDA_ARCHITECTURES})
else()
  # Machine code for 8.0 also runs on the RTX 30 and 40 series. Later cards compile the 9.0 PTX.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  if(CUZK_CUDA_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 120-real)
  endif()
endif()

set(CMAKE_CUDA_COMPILER "${CUZK_NVCC}")
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
# Debian 12's CMake does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xfatbin=-compress-all>")
set(CUZK_HAVE_CUDA ON)
