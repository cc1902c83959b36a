load("//bazel:rules.bzl", "perfscope_binary", "perfscope_c_binary")

package(default_visibility = ["//tests:__subpackages__"])

perfscope_binary(
    name = "indexer",
    srcs = ["indexer.cc"],
    deps = ["//:tbb"],
)

perfscope_binary(
    name = "sort_benchmark",
    srcs = ["sort_benchmark.cc"],
    deps = ["//:benchmark"],
)

perfscope_c_binary(
    name = "checksum",
    srcs = ["checksum.c"],
    deps = ["//:perfscope"],
)

[perfscope_binary(
    name = name,
    srcs = ["macro_db.cc"],
    linkopts = ["-lsqlite3"],
    local_defines = defines,
    deps = ["//:perfscope"],
) for name, defines in [
    ("macro_db", []),
    ("macro_db_unprofiled", ["PERFSCOPE_DISABLE"]),
]]

exports_files(["checksum.c"])
