include(Grpc)

set(generated_root "${PROJECT_BINARY_DIR}/generated")
set(generated)
foreach(name cuzk health)
  list(APPEND generated ${name}.pb.cc ${name}.pb.h ${name}.grpc.pb.cc ${name}.grpc.pb.h)
endforeach()
list(TRANSFORM generated PREPEND "${generated_root}/api/")
file(MAKE_DIRECTORY "${generated_root}")
add_custom_command(
  OUTPUT ${generated}
  COMMAND "${CUZK_PROTOC}" "--proto_path=${PROJECT_SOURCE_DIR}/src" "--cpp_out=${generated_root}"
          "--grpc_out=${generated_root}" "--plugin=protoc-gen-grpc=${CUZK_GRPC_PLUGIN}"
          "${CMAKE_CURRENT_SOURCE_DIR}/cuzk.proto" "${CMAKE_CURRENT_SOURCE_DIR}/health.proto"
  DEPENDS cuzk.proto health.proto)
set_source_files_properties("${generated_root}/api/health.pb.cc" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O1")

cuzk_layer(api SOURCES address.cc client.cc messages.cc ${generated} USES cuzk_base static_grpc)
target_include_directories(cuzk_api SYSTEM PUBLIC "${generated_root}")
cuzk_test(api SOURCES api_test.cc USES cuzk_api)
