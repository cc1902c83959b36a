# perfscope::tbb and perfscope::benchmark. Each is only a header, so it exists wherever its library
# can be found: in this build, and again in each project that finds the installed package.

function(perfscope_add_integration name package target)
  if(NOT TARGET ${target} AND NOT CMAKE_CROSSCOMPILING AND CMAKE_CXX_COMPILER_LOADED)
    find_package(${package} QUIET)
  endif()
  if(TARGET ${target} AND NOT TARGET perfscope::${name})
    # Where perfscope is a subfolder, the project above must see the target.
    get_target_property(embedded perfscope::perfscope ALIASED_TARGET)
    if(embedded)
      set(visibility GLOBAL)
    endif()
    add_library(perfscope::${name} INTERFACE IMPORTED ${visibility})
    target_link_libraries(perfscope::${name} INTERFACE perfscope::perfscope ${target})
  endif()
endfunction()

perfscope_add_integration(tbb TBB TBB::tbb)
perfscope_add_integration(benchmark benchmark benchmark::benchmark)
