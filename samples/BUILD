load("//bazel:rules.bzl", "perfscope_binary")

package(default_visibility = ["//tests:__subpackages__"])

perfscope_binary(
    name = "indexer",
    srcs = ["indexer.cc"],
    tags = ["no-tsan"],
    deps = ["//:tbb"],
)
