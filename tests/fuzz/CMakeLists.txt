# The fuzzers, built from just the sources that they reach. Needs Clang.
cmake_minimum_required(VERSION 3.20)
project(perfscope_fuzzers CXX)
set(CMAKE_CXX_STANDARD 17)

get_filename_component(root ../.. ABSOLUTE)
include_directories(${root} ${root}/include)
add_compile_options(-O0 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
add_compile_definitions(FMT_HEADER_ONLY)
add_link_options(-fsanitize=fuzzer,address,undefined)

include(${root}/cmake/layers.cmake)
set(reader json_reader.cc record_parser.cc record_reader.cc record_schema.cc shape.cc survey.cc)
list(TRANSFORM reader PREPEND ${root}/sdk/cli/input/)
add_library(fuzzed STATIC ${reader})
set_source_files_properties(${reader} PROPERTIES UNITY_GROUP reader)
perfscope_add_layers(fuzzed model kernel text sinks config)

# Nearly all of a run would go to the edit distance behind "did you mean".
add_library(fuzzed_base STATIC)
perfscope_add_layers(fuzzed_base base)
target_compile_options(fuzzed_base PRIVATE -O2 -fno-sanitize-coverage=trace-cmp)

target_link_libraries(fuzzed fuzzed_base ${CMAKE_DL_LIBS})

foreach(name settings events reader)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc)
  target_link_libraries(${name}_fuzzer fuzzed)
endforeach()
