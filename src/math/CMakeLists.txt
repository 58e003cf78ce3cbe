cuzk_layer(math SOURCES buckets.cc curve.cc domain.cc field.cc matrix.cc msm.cc poseidon.cc
           poseidon_batch.cc poseidon_schedule.cc
           USES cuzk_base blst)
cuzk_test(math SOURCES curve_test.cc domain_test.cc eisenstein_test.cc hessian_test.cc
          montgomery_test.cc msm_test.cc poseidon_test.cc USES cuzk_math)
