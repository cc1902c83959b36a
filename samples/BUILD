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
