cuzk_layer(r1cs SOURCES assigner.cc circuit.cc columns.cc fingerprint.cc recorder.cc row_shifts.cc
           rows.cc wires.cc
           USES cuzk_math)
cuzk_test(r1cs SOURCES r1cs_test.cc USES cuzk_r1cs)
