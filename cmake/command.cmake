# The perfscope command.

find_package(ZLIB)
find_path(PERFSCOPE_CLI11_INCLUDE_DIR CLI/CLI.hpp)
if(NOT (ZLIB_FOUND AND PERFSCOPE_CLI11_INCLUDE_DIR))
  message(FATAL_ERROR "the perfscope command needs zlib and CLI11: install zlib1g-dev and \
libcli11-dev, or build only the library with -DPERFSCOPE_BUILD_COMMAND=OFF")
endif()

# The command uses the library's insides, so it links them statically, whatever the library is.
add_library(perfscope_insides STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:perfscope_objects>)
set_target_properties(perfscope_insides PROPERTIES LINKER_LANGUAGE CXX)

add_executable(perfscope_command sdk/cli/main.cc)
perfscope_add_layers(perfscope_command cli/shell cli/input cli/compare cli/formats cli/verify
  cli/commands)
perfscope_configure(perfscope_command)
# This file only parses arguments, and optimising CLI11 takes longer than all the rest.
set_source_files_properties(sdk/cli/main.cc PROPERTIES
  COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE" SKIP_UNITY_BUILD_INCLUSION ON)
file(GLOB page_parts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sdk/cli/formats/html/*)
set_source_files_properties(sdk/cli/formats/html.cc PROPERTIES
  OBJECT_DEPENDS "${page_parts}" SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(perfscope_command SYSTEM PRIVATE ${PERFSCOPE_CLI11_INCLUDE_DIR})
target_link_libraries(perfscope_command PRIVATE perfscope_insides ZLIB::ZLIB -pthread ${CMAKE_DL_LIBS})
set_target_properties(perfscope_command PROPERTIES OUTPUT_NAME perfscope RUNTIME_OUTPUT_DIRECTORY bin)
if(PERFSCOPE_INSTALL)
  install(TARGETS perfscope_command)
endif()
