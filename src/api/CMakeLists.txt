include(Grpc)

set(generated_root "${PROJECT_BINARY_DIR}/generated")
set(generated cuzk.pb.cc cuzk.pb.h cuzk.grpc.pb.cc cuzk.grpc.pb.h)
list(TRANSFORM generated PREPEND "${generated_root}/api/")
file(MAKE_DIRECTORY "${generated_root}")
add_custom_command(
  OUTPUT ${generated}
  COMMAND "${CUZK_PROTOC}" "--proto_path=${PROJECT_SOURCE_DIR}/src" "--cpp_out=${generated_root}"
          "--grpc_out=${generated_root}" "--plugin=protoc-gen-grpc=${CUZK_GRPC_PLUGIN}"
          "${CMAKE_CURRENT_SOURCE_DIR}/cuzk.proto"
  DEPENDS cuzk.proto)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O1")

cuzk_layer(api SOURCES address.cc client.cc messages.cc ${generated} USES cuzk_base static_grpc)
target_include_directories(cuzk_api SYSTEM PUBLIC "${generated_root}")
cuzk_test(api SOURCES api_test.cc USES cuzk_api)
