cuzk_layer(engine SOURCES device_loader.cc dispatcher.cc engine.cc host_budget.cc job_board.cc key_store.cc
           open_key.cc preloader.cc proof_run.cc scheduler.cc USES cuzk_circuits cuzk_filecoin cuzk_groth16)
cuzk_test(engine SOURCES dispatcher_test.cc engine_test.cc faults_test.cc host_budget_test.cc
          job_board_test.cc key_store_test.cc preloader_test.cc scheduler_test.cc USES cuzk_engine)
