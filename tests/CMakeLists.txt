if(NOT CUZK_TESTS)
  return()
endif()

add_subdirectory(e2e)
if(CUZK_FUZZ)
  add_subdirectory(fuzz)
endif()
