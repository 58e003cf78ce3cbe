cuzk_layer(filecoin
  SOURCES base64.cc bincode.cc catalog.cc challenges.cc graph.cc json.cc json_parse.cc
          published_keys.cc read_porep.cc read_post.cc read_snap.cc sample.cc sample_porep.cc
          sample_tree.cc statement.cc
  USES cuzk_math)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
target_include_directories(cuzk_filecoin SYSTEM PUBLIC "${RAPIDJSON_INCLUDE_DIR}")
if(CUZK_SANITIZE)
  # RapidJSON 1.1 adds to a null pointer to find that its stack is empty, which clang's UBSan reports.
  set_source_files_properties(json_parse.cc sample_porep.cc read_porep_test.cc
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()
cuzk_test(filecoin
  SOURCES catalog_test.cc challenges_test.cc json_test.cc read_bincode_test.cc read_porep_test.cc
          sample_test.cc
  USES cuzk_filecoin)
