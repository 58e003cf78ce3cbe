cuzk_layer(base SOURCES bitmap.cc buffer.cc bytes.cc copy.cc file.cc hash.cc host_memory.cc
           input_file.cc line_queue.cc log.cc output_file.cc quantity.cc readable.cc
           state_folder.cc thread_pool.cc timer.cc
           USES OpenSSL::Crypto Threads::Threads)
# spdlog is header-only unless told otherwise, and this makes its fmt so too.
target_compile_definitions(cuzk_base PRIVATE FMT_HEADER_ONLY)
set_source_files_properties(log.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cuzk_test(base SOURCES bitmap_test.cc bytes_test.cc file_test.cc hash_test.cc host_memory_test.cc
          line_queue_test.cc outcome_test.cc output_file_test.cc readable_test.cc
          thread_pool_test.cc USES cuzk_base)
