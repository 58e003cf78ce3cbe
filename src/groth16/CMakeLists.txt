cuzk_layer(groth16 SOURCES key_file.cc point_transform.cc prepare.cc prepare_work.cc prepared_l.cc prepared_file.cc proof.cc setup.cc trapdoor.cc
           USES cuzk_r1cs)
cuzk_test(groth16 SOURCES proof_test.cc USES cuzk_groth16)
