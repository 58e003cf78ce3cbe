cuzk_layer(engine
  SOURCES engine.cc health.cc jobs/admission.cc devices/device_loader.cc devices/dispatcher.cc devices/scheduler.cc
          jobs/host_budget.cc jobs/job_board.cc jobs/proof_run.cc keys/key_store.cc keys/open_key.cc
          keys/preloader.cc
  USES cuzk_circuits cuzk_filecoin cuzk_groth16)
cuzk_test(engine
  SOURCES engine_test.cc jobs/admission_test.cc faults_test.cc devices/dispatcher_test.cc devices/scheduler_test.cc
          jobs/host_budget_test.cc jobs/job_board_test.cc keys/key_store_test.cc
          keys/preloader_test.cc
  USES cuzk_engine)
