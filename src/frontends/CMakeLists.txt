add_subdirectory(grpc)
