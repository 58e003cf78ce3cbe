cuzk_layer(net SOURCES address.cc address_range.cc blocking_socket.cc http_call_server.cc
           http_client.cc http_reader.cc http_server.cc listener.cc USES cuzk_observe)
# Optimising Boost would double the time to compile it, and gain nothing.
set_source_files_properties(http_reader.cc http_server.cc PROPERTIES COMPILE_OPTIONS -O0)
cuzk_test(net SOURCES address_test.cc http_test.cc USES cuzk_net)
