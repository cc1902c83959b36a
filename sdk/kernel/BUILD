load("//bazel:rules.bzl", "perfscope_layer")

perfscope_layer(
    name = "kernel",
    linkopts = ["-ldl"],
    visibility = [
        "//bench:__subpackages__",
        "//sdk/cli:__pkg__",
        "//sdk/collect:__pkg__",
        "//sdk/config:__pkg__",
        "//sdk/observe:__pkg__",
        "//sdk/record:__pkg__",
        "//sdk/runtime:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//:headers",
        "//sdk/base",
        "@fmt",
    ],
)
