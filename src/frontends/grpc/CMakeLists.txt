include(Grpc)

set(generated_root "${PROJECT_BINARY_DIR}/generated")
set(generated)
foreach(name cuzk health)
  list(APPEND generated ${name}.pb.cc ${name}.pb.h ${name}.grpc.pb.cc ${name}.grpc.pb.h)
endforeach()
list(TRANSFORM generated PREPEND "${generated_root}/api/")
file(MAKE_DIRECTORY "${generated_root}")
# Reflection gives clients the files' names, so they stay api/*.proto wherever the files are kept.
add_custom_command(
  OUTPUT ${generated}
  COMMAND "${CUZK_PROTOC}" "--proto_path=api=${CMAKE_CURRENT_SOURCE_DIR}" "--cpp_out=${generated_root}"
          "--grpc_out=${generated_root}" "--plugin=protoc-gen-grpc=${CUZK_GRPC_PLUGIN}"
          api/cuzk.proto api/health.proto
  DEPENDS cuzk.proto health.proto)
set_source_files_properties("${generated_root}/api/health.pb.cc" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O1")

# The messages and a client, which is all that cuzk-bench needs.
cuzk_layer(api SOURCES client.cc messages.cc ${generated} USES cuzk_filecoin cuzk_net static_grpc)
target_include_directories(cuzk_api SYSTEM PUBLIC "${generated_root}")

cuzk_layer(grpc SOURCES connections.cc methods.cc server.cc USES cuzk_api cuzk_observe)
cuzk_test(grpc SOURCES access_test.cc messages_test.cc server_test.cc USES cuzk_grpc)
