load("//bazel:rules.bzl", "perfscope_test")

perfscope_test(
    name = "merge_test",
    srcs = ["merge_test.cc"],
    tags = ["no-tsan"],
    deps = ["//sdk/model"],
)
