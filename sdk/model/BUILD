load("//bazel:rules.bzl", "perfscope_layer")

perfscope_layer(
    name = "model",
    visibility = [
        "//bench:__subpackages__",
        "//sdk:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//:headers",
        "@fmt",
    ],
)
