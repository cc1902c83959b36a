# perfscope::threads, and the library that `perfscope run` preloads.

add_library(perfscope_threads STATIC ${PROJECT_SOURCE_DIR}/sdk/preload/threads.cc)
add_library(perfscope::threads ALIAS perfscope_threads)
perfscope_configure(perfscope_threads)
set_target_properties(perfscope_threads PROPERTIES EXPORT_NAME threads)
target_link_libraries(perfscope_threads PUBLIC perfscope ${CMAKE_DL_LIBS})
target_link_options(perfscope_threads INTERFACE LINKER:--undefined=perfscope_wraps_threads)

if(PERFSCOPE_BUILD_COMMAND)
  add_library(perfscope_preload MODULE ${PROJECT_SOURCE_DIR}/sdk/preload/preload.cc)
  perfscope_configure(perfscope_preload)
  target_link_libraries(perfscope_preload PRIVATE perfscope_objects -pthread ${CMAKE_DL_LIBS})
  target_link_options(perfscope_preload PRIVATE LINKER:-z,now LINKER:-z,nodelete
    LINKER:--no-undefined LINKER:--version-script=${PROJECT_SOURCE_DIR}/sdk/preload/exports.lds)
  # The command finds it relative to itself, whatever this system calls its library folder.
  set_target_properties(perfscope_preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY lib/perfscope)
  if(PERFSCOPE_INSTALL)
    cmake_path(SET preload_dir NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/perfscope)
    install(TARGETS perfscope_preload DESTINATION ${preload_dir})
  endif()
endif()
