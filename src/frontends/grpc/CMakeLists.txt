include(Grpc)

set(generated_root "${PROJECT_BINARY_DIR}/generated")
set(generated cuzk.grpc.pb.cc cuzk.grpc.pb.h)
foreach(name cuzk health reflection)
  list(APPEND generated ${name}.pb.cc ${name}.pb.h)
endforeach()
list(TRANSFORM generated PREPEND "${generated_root}/api/")
file(MAKE_DIRECTORY "${generated_root}")
# Reflection gives clients the files' names, so they stay api/*.proto wherever the files are kept.
set(protoc "${CUZK_PROTOC}" "--proto_path=api=${CMAKE_CURRENT_SOURCE_DIR}")
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${protoc} "--cpp_out=${generated_root}" api/cuzk.proto api/health.proto
          api/reflection.proto
  COMMAND ${protoc} "--grpc_out=${generated_root}" "--plugin=protoc-gen-grpc=${CUZK_GRPC_PLUGIN}"
          api/cuzk.proto
  DEPENDS cuzk.proto health.proto reflection.proto)
add_custom_target(api_sources DEPENDS ${generated})
# The generated files give their private tables the same names.
set_source_files_properties("${generated_root}/api/health.pb.cc"
                            "${generated_root}/api/reflection.pb.cc"
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS -w)

# The messages and a client, which is all that cuzk-bench needs.
cuzk_layer(api SOURCES client.cc envelope.cc messages.cc ${generated} USES cuzk_filecoin cuzk_net static_grpc)
add_dependencies(cuzk_api api_sources)
target_include_directories(cuzk_api SYSTEM PUBLIC "${generated_root}")

# The server uses protobuf and zlib from static_grpc, and nothing of gRPC's own library.
cuzk_layer(grpc SOURCES call.cc message_reader.cc methods.cc server.cc standard_methods.cc wire.cc
           USES cuzk_api cuzk_observe)
cuzk_test(grpc SOURCES access_test.cc envelope_test.cc flood_test.cc message_reader_test.cc
          messages_test.cc protocol_test.cc server_test.cc USES cuzk_grpc)
