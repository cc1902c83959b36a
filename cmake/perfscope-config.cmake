include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/integrations.cmake)

foreach(component IN LISTS perfscope_FIND_COMPONENTS)
  if(TARGET perfscope::${component})
    set(perfscope_${component}_FOUND TRUE)
  elseif(perfscope_FIND_REQUIRED_${component})
    set(perfscope_FOUND FALSE)
    set(perfscope_NOT_FOUND_MESSAGE "there is no perfscope::${component}; the components are threads, tbb, \
which needs libtbb-dev, and benchmark, which needs libbenchmark-dev")
  endif()
endforeach()
