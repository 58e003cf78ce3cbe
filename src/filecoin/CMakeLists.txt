cuzk_layer(filecoin
  SOURCES catalog.cc challenges.cc cid.cc graph.cc id_address.cc published_keys.cc statement.cc
          formats/base64.cc formats/bincode.cc formats/elements.cc formats/json.cc
          formats/json_parse.cc
          formats/read_porep.cc formats/read_post.cc formats/read_snap.cc
          samples/sample.cc samples/sample_porep.cc samples/sample_tree.cc
  USES cuzk_math)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
target_include_directories(cuzk_filecoin SYSTEM PUBLIC "${RAPIDJSON_INCLUDE_DIR}")
cuzk_test(filecoin
  SOURCES catalog_test.cc challenges_test.cc cid_test.cc formats/json_test.cc
          formats/read_bincode_test.cc formats/read_porep_test.cc formats/unexpected_test.cc
          id_address_test.cc samples/sample_test.cc
  USES cuzk_filecoin)
