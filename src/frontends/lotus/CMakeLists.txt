cuzk_layer(lotus
  SOURCES call_store.cc checkup.cc incoming_call.cc json_rpc.cc messages.cc miner_client.cc
          miner_link.cc post_run.cc sealing_queue.cc sector_reader.cc served_call.cc settings.cc
          vanilla_check.cc worker.cc
  USES cuzk_net cuzk_observe cuzk_sectors)
cuzk_test(lotus
  SOURCES call_store_test.cc messages_test.cc post_test.cc registration_test.cc sealing_test.cc
  USES cuzk_lotus)
if(CUZK_TESTS)
  # Nearly all of these tests' time would go into compiling them.
  set_target_properties(lotus_test PROPERTIES UNITY_BUILD ON)
  target_compile_options(lotus_test PRIVATE -O0 -Wno-subobject-linkage -Wno-unknown-warning-option)
endif()
