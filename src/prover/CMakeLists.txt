cuzk_layer(prover SOURCES blame.cc proof_run.cc statement_bytes.cc
           USES cuzk_circuits cuzk_filecoin cuzk_groth16)
