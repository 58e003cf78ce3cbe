cuzk_layer(engine SOURCES dispatcher.cc engine.cc key_store.cc scheduler.cc
           USES cuzk_circuits cuzk_filecoin cuzk_groth16)
