load("//bazel:rules.bzl", "perfscope_test")

perfscope_test(
    name = "budget_test",
    srcs = ["budget_test.cc"],
    tags = ["no-tsan"],
    deps = [
        "//sdk/base",
        "//sdk/record",
    ],
)
