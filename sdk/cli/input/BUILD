load("//bazel:rules.bzl", "perfscope_layer")

perfscope_layer(
    name = "input",
    tags = ["no-tsan"],
    visibility = [
        "//sdk/cli/commands:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//:headers",
        "//sdk/base",
        "//sdk/cli/shell",
        "//sdk/model",
        "//sdk/text",
        "@fmt",
        "@zlib",
    ],
)
