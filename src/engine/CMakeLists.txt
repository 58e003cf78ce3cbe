cuzk_layer(engine SOURCES dispatcher.cc engine.cc key_store.cc scheduler.cc
           USES cuzk_circuits cuzk_filecoin cuzk_groth16)
cuzk_test(engine SOURCES dispatcher_test.cc engine_test.cc key_store_test.cc USES cuzk_engine)
