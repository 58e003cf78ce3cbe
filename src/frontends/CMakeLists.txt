add_subdirectory(grpc)
add_subdirectory(lotus)
