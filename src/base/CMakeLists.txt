cuzk_layer(base SOURCES bitmap.cc buffer.cc bytes.cc file.cc hash.cc host_memory.cc input_file.cc
           quantity.cc state_folder.cc thread_pool.cc timer.cc USES OpenSSL::Crypto Threads::Threads)
cuzk_test(base SOURCES base_test.cc USES cuzk_base)
