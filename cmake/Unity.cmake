# CI and `make sanitize` set CMAKE_UNITY_BUILD, which compiles each target as one file:
# most of a small file's time goes into the headers. Test programs are always compiled that way.

set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Sets `result` to the names of the types, functions and constants that a source defines. It relies
# on clang-format, which starts those definitions at the left margin.
function(cuzk_names_defined source result)
  file(READ "${source}" text)
  string(REGEX REPLACE "\\[\\[[^]]*\\]\\] " "" text "${text}")
  string(REGEX MATCHALL "\n(struct|class|enum class) [A-Za-z0-9_]+ " types "${text}")
  string(REGEX MATCHALL "\n[A-Za-z][^][\n;(={]* [A-Za-z0-9_]+( =|[({])" others "${text}")
  set(names ${types} ${others})
  list(TRANSFORM names REPLACE "^.* ([A-Za-z0-9_]+)[ =({]+$" "\\1")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Compiles separately each source that defines a name which an earlier source of the target also
# defines. Sources can then choose their private names without regard to the unity build.
function(cuzk_keep_clashes_apart)
  if(NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set(taken)
  foreach(source IN LISTS ARGN)
    get_source_file_property(generated "${source}" GENERATED)
    if(generated)
      continue()
    endif()
    cuzk_names_defined("${source}" names)
    set(fresh ${names})
    list(REMOVE_ITEM fresh ${taken} "")
    if("${fresh}" STREQUAL "${names}")
      list(APPEND taken ${names})
    else()
      set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
endfunction()
