set(kernels memory/decode.cu memory/packed_vector.cu msm/bit_sums.cu msm/buckets_g1.cu msm/buckets_g2.cu
            msm/equal_values.cu msm/msm.cu msm/residues/add_g1.cu msm/residues/add_g2.cu
            msm/schedule.cu msm/sort.cu ntt/ntt.cu ntt/twiddles.cu poseidon/hash.cu
            key/device_circuit.cu key/outline.cu residues/stored.cu setup/key_making.cu
            setup/measure_card.cu)
set(host_code cuda_backend.cc cuda_tree_hasher.cc memory/card_memory.cc memory/memory_plan.cc
              memory/pinned_cache.cc memory/transfer.cc msm/msm_plan.cc residues/tables.cc
              msm/tuner.cc poseidon/rounds.cc prover/gathered_sums.cc
              prover/quotient_task.cc prover/sums_task.cc)
set(tests cuda_backend_test.cc cuda_tree_hasher_test.cc memory/card_memory_test.cc memory/decode_test.cc
          memory/packed_vector_test.cc memory/pinned_cache_test.cc memory/transfer_test.cc
          msm/msm_test.cc residues/field_test.cu msm/schedule_test.cc msm/sort_test.cc
          ntt/ntt_test.cc)

if(CUZK_HAVE_CUDA)
  cuzk_layer(cuda SOURCES runtime/device.cu ${kernels} ${host_code} USES cuzk_groth16)
  cuzk_test(cuda SOURCES ${tests} runtime/field_test.cu USES cuzk_cuda cuzk_cpu cuzk_circuits)
else()
  cuzk_layer(cuda SOURCES no_cuda.cc USES cuzk_groth16)
endif()

if(CUZK_TESTS)
  add_subdirectory(emulated)
endif()
