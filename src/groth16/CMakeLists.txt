cuzk_layer(groth16
  SOURCES proof.cc keys/key_file.cc keys/prepared_file.cc prepare/point_transform.cc
          prepare/prepare.cc prepare/prepare_work.cc prepare/prepared_l.cc prepare/setup.cc
          prepare/trapdoor.cc
  USES cuzk_r1cs)
cuzk_test(groth16 SOURCES proof_test.cc USES cuzk_groth16)
