set(kernels bit_sums.cu buckets_g1.cu buckets_g2.cu device_circuit.cu key_making.cu outline.cu msm.cu ntt.cu
            transfer.cu)
set(host_code card_memory.cc cuda_backend.cc memory_plan.cc msm_plan.cc pinned_cache.cc tasks.cc)
set(tests card_memory_test.cc cuda_backend_test.cc msm_test.cc ntt_test.cc)

if(CUZK_HAVE_CUDA)
  cuzk_layer(cuda SOURCES device.cu ${kernels} ${host_code} USES cuzk_groth16)
  cuzk_test(cuda SOURCES ${tests} field_test.cu USES cuzk_cuda cuzk_cpu)
else()
  cuzk_layer(cuda SOURCES no_cuda.cc USES cuzk_groth16)
endif()

if(CUZK_TESTS)
  add_subdirectory(emulated)
endif()
