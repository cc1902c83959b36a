load("//bazel:rules.bzl", "perfscope_layer")

perfscope_layer(
    name = "sinks",
    visibility = [
        "//bench:__subpackages__",
        "//sdk/cli:__pkg__",
        "//sdk/config:__pkg__",
        "//sdk/runtime:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//:headers",
        "//sdk/model",
        "@fmt",
    ],
)
