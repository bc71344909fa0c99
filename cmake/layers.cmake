# A static library of all C++ sources under the current folder, but for those that match EXCLUDE.
function(poise_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 LAYER "" "EXCLUDE" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(LAYER_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${LAYER_EXCLUDE}")
  endif()
  add_library(${name} STATIC ${sources})
endfunction()
