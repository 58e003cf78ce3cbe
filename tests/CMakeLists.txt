if(CUZK_TESTS)
  add_subdirectory(e2e)
  add_subdirectory(fuzz)
endif()
