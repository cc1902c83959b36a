load("//bazel:rules.bzl", "perfscope_test")

perfscope_test(
    name = "environment_test",
    srcs = ["environment_test.cc"],
    tags = ["no-tsan"],
    deps = [
        "//sdk/base",
        "//sdk/config",
    ],
)
