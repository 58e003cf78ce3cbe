cuzk_layer(lotus
  SOURCES call_store.cc checkup.cc incoming_call.cc json_rpc.cc messages.cc miner_client.cc
          miner_link.cc post_run.cc sealing_queue.cc sector_reader.cc served_call.cc settings.cc
          vanilla_check.cc worker.cc
  USES cuzk_net cuzk_observe cuzk_sectors)
cuzk_test(lotus
  SOURCES call_store_test.cc messages_test.cc post_test.cc registration_test.cc sealing_test.cc
          slow_disk_test.cc trouble_test.cc
  USES cuzk_lotus)
if(CUZK_TESTS)
  # The second symbol is that of operator new.
  target_link_options(lotus_test PRIVATE LINKER:--wrap=getaddrinfo,--wrap=_Znwm)
endif()
