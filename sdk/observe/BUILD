load("//bazel:rules.bzl", "perfscope_layer")

perfscope_layer(
    name = "observe",
    linkopts = ["-ldl"],
    visibility = [
        "//sdk/cli:__pkg__",
        "//sdk/collect:__pkg__",
        "//sdk/config:__pkg__",
        "//sdk/runtime:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//:headers",
        "//sdk/base",
        "//sdk/kernel",
        "//sdk/model",
        "//sdk/record",
        "@fmt",
    ],
)
