cuzk_layer(circuits SOURCES circuits.cc likely_shifts.cc porep.cc post.cc report.cc snap.cc
           USES cuzk_gadgets cuzk_filecoin)
cuzk_test(circuits SOURCES circuits_test.cc USES cuzk_circuits)
if(CUZK_TESTS)
  target_compile_definitions(circuits_test
                             PRIVATE CUZK_EXPECTED_DIR="${PROJECT_SOURCE_DIR}/tests/expected")
endif()
