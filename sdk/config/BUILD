load("//bazel:rules.bzl", "perfscope_layer")

perfscope_layer(
    name = "config",
    visibility = [
        "//sdk/cli:__pkg__",
        "//sdk/runtime:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//:headers",
        "//sdk/base",
        "//sdk/kernel",
        "//sdk/observe",
        "//sdk/record",
        "//sdk/sinks",
    ],
)
