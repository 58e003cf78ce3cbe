# gRPC and Protocol Buffers as the target static_grpc. The distributions' own CMake targets are
# shared libraries whose names change with each release, which would tie the programs to one.

include_guard(GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED QUIET grpc++ protobuf)
find_program(CUZK_PROTOC protoc REQUIRED)
find_program(CUZK_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

# pkg-config knows what this release of gRPC is made of, but Debian's files leave some of it out.
# An archive that is not needed costs nothing, and one that is missing fails the link by name.
set(names ${GRPC_STATIC_LIBRARIES} upb address_sorting re2 cares z)
list(REMOVE_ITEM names ssl crypto pthread dl m rt)
list(REMOVE_DUPLICATES names)
set(archives)
foreach(name IN LISTS names)
  find_library(archive NAMES lib${name}.a lib${name}_static.a HINTS ${GRPC_STATIC_LIBRARY_DIRS}
               NO_CACHE)
  if(archive)
    get_filename_component(folder "${archive}" DIRECTORY)
    list(APPEND archives "${archive}")
    if(name MATCHES "^absl_" AND NOT abseil)
      file(GLOB abseil "${folder}/libabsl_*.a")
    endif()
  endif()
  unset(archive)
endforeach()
list(APPEND archives ${abseil})
list(REMOVE_DUPLICATES archives)
list(JOIN archives "," archives)

add_library(static_grpc INTERFACE)
target_include_directories(static_grpc SYSTEM INTERFACE ${GRPC_INCLUDE_DIRS})
target_link_libraries(static_grpc INTERFACE "$<LINK_GROUP:RESCAN,${archives}>" OpenSSL::SSL
                      OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS})
