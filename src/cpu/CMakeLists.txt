cuzk_layer(cpu SOURCES cpu_backend.cc cpu_cost.cc cpu_tree_hasher.cc quotient.cc USES cuzk_groth16)
cuzk_test(cpu SOURCES cpu_backend_test.cc key_files_test.cc prepare_test.cc USES cuzk_cpu)
