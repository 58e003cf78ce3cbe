# blst and sppark, from the crates that third_party/Cargo.lock pins, or from local copies.

set(CUZK_BLST_DIR "" CACHE PATH "A checkout of blst to use in place of its crate")
set(CUZK_SPPARK_DIR "" CACHE PATH "A checkout of sppark to use in place of its crate")

# Sets `result` to the folder that holds the C sources of crate `name`, downloading it if need be.
function(cuzk_find_crate name result)
  find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
  execute_process(
    COMMAND "${CARGO}" metadata --locked --format-version 1 --filter-platform x86_64-unknown-linux-gnu
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/third_party"
    OUTPUT_VARIABLE metadata COMMAND_ERROR_IS_FATAL ANY)
  if(NOT metadata MATCHES "\"manifest_path\":\"([^\"]*/${name}-[0-9.]+)/Cargo.toml\"")
    message(FATAL_ERROR "cargo did not report where it put ${name}")
  endif()
  set(${result} "${CMAKE_MATCH_1}/${name}" PARENT_SCOPE)
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS third_party/Cargo.lock)

if(NOT CUZK_BLST_DIR)
  cuzk_find_crate(blst CUZK_BLST_DIR)
endif()
add_library(blst STATIC "${CUZK_BLST_DIR}/src/server.c" "${CUZK_BLST_DIR}/build/assembly.S")
# Portable: the choice between ADX and plain instructions is made at run time.
target_compile_definitions(blst PRIVATE __BLST_PORTABLE__)
target_compile_options(blst PRIVATE -O2 -fno-builtin)
target_include_directories(blst SYSTEM PUBLIC "${CUZK_BLST_DIR}/bindings")

if(CUZK_HAVE_CUDA)
  if(NOT CUZK_SPPARK_DIR)
    cuzk_find_crate(sppark CUZK_SPPARK_DIR)
  endif()
  add_library(sppark INTERFACE)
  target_include_directories(sppark SYSTEM INTERFACE "${CUZK_SPPARK_DIR}" "${CUZK_BLST_DIR}/src")
endif()
