# perfscope_add_layers(TARGET folder...): adds folders of sdk/ to a target. Each is compiled as one
# unit, so that its files share the work on their headers.
function(perfscope_add_layers target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(layer ${ARGN})
    cmake_path(SET folder NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../sdk/${layer})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
    target_sources(${target} PRIVATE ${sources})
    string(MAKE_C_IDENTIFIER ${layer} unit)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()
