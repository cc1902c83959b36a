load("//bazel:rules.bzl", "perfscope_binary")

perfscope_binary(
    name = "sampling_bench",
    srcs = ["sampling_bench.cc"],
    deps = ["//:perfscope"],
)
