add_subdirectory(damocles)
add_subdirectory(grpc)
add_subdirectory(lotus)
