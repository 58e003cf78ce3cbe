cuzk_layer(engine
  SOURCES crew.cc engine.cc event_queue.cc health.cc hub.cc scheduler.cc scheduler_plan.cc
          devices/device.cc jobs/admission.cc jobs/job_board.cc jobs/job_runner.cc jobs/job_steps.cc
          keys/key_checker.cc keys/key_folder.cc keys/key_loader.cc keys/key_store.cc
          keys/open_key.cc keys/preloader.cc
  USES cuzk_prover)
cuzk_test(engine
  SOURCES engine_test.cc event_queue_test.cc fallback_test.cc faults_test.cc scheduler_test.cc
          tasks_test.cc ../prover/blame_test.cc
          devices/device_test.cc jobs/admission_test.cc jobs/job_board_test.cc jobs/job_test.cc
          keys/key_checker_test.cc keys/key_folder_test.cc keys/key_loader_test.cc
          keys/key_store_test.cc keys/preloader_test.cc
  USES cuzk_engine)
if(CUZK_TESTS)
  target_link_options(engine_test PRIVATE LINKER:--wrap=faccessat)
endif()
cuzk_test(two_cards SOURCES two_cards_test.cc USES cuzk_engine cuzk_emulated_cuda cuzk_cpu)
