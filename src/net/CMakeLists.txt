find_library(CUZK_NGHTTP2 libnghttp2.a REQUIRED)

# libssl is named by its file. CMake lists the target OpenSSL::SSL only once, and would put it here,
# ahead of gRPC's archives, which need it too.
cuzk_layer(net SOURCES address.cc address_range.cc channel.cc descriptor.cc event_loop.cc
           http2_connection.cc http2_server.cc http_client.cc http_server.cc listener.cc
           name_lookup.cc url.cc
           USES cuzk_base "${CUZK_NGHTTP2}" "${OPENSSL_SSL_LIBRARY}")
cuzk_test(net SOURCES address_test.cc event_loop_test.cc http_client_test.cc http_server_test.cc
          name_lookup_test.cc url_test.cc USES cuzk_net)
if(CUZK_TESTS)
  target_link_options(net_test PRIVATE LINKER:--wrap=getaddrinfo)
endif()
