# The whole backend once more, compiled as plain C++ against a pretend card.
foreach(list kernels host_code tests)
  list(TRANSFORM ${list} PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/../")
endforeach()
set_source_files_properties(${kernels} ${tests} PROPERTIES LANGUAGE CXX)
cuzk_layer(emulated_cuda SOURCES ../runtime/emulated_device.cc ${kernels} ${host_code} USES cuzk_groth16)
target_compile_definitions(cuzk_emulated_cuda PUBLIC CUZK_EMULATED)
cuzk_test(emulated_cuda SOURCES ${tests} ../memory/memory_plan_test.cc ../memory/slicing_test.cc
          ../msm/msm_plan_test.cc ../prover/full_size_test.cc ../runtime/emulated_device_test.cc
          USES cuzk_emulated_cuda cuzk_cpu cuzk_circuits)
