if(NOT CUZK_TESTS)
  return()
endif()

add_executable(cuzk-reader-memory reader_memory.cc)
target_link_libraries(cuzk-reader-memory PRIVATE cuzk_api)

add_executable(cuzk-flood flood.cc)
target_include_directories(cuzk-flood PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(cuzk-flood PRIVATE cuzk_grpc)

add_executable(cuzk-frontends frontends.cc)
target_include_directories(cuzk-frontends PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(cuzk-frontends PRIVATE cuzk_api cuzk_lotus cuzk_damocles)

add_executable(cuzk-job-scaling job_scaling.cc)
target_link_libraries(cuzk-job-scaling PRIVATE cuzk_engine cuzk_cpu)

add_executable(cuzk-card-idle card_idle.cc)
target_include_directories(cuzk-card-idle PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(cuzk-card-idle PRIVATE cuzk_engine)

add_executable(cuzk-card-forecast card_forecast.cc)
target_include_directories(cuzk-card-forecast PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(cuzk-card-forecast PRIVATE cuzk_emulated_cuda)

if(NOT CUZK_HAVE_CUDA)
  return()
endif()

add_executable(cuzk-kernel-bench card_data.cu kernels.cc sppark_peer.cu)
target_include_directories(cuzk-kernel-bench PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(cuzk-kernel-bench PRIVATE cuzk_cuda sppark)

add_executable(cuzk-card-hog card_hog.cc)
target_link_libraries(cuzk-card-hog PRIVATE cuzk_cuda)
