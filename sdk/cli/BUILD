load("//bazel:rules.bzl", "ASSEMBLER_INCLUDES", "perfscope_binary", "perfscope_layer")

perfscope_layer(
    name = "commands",
    copts = ASSEMBLER_INCLUDES,
    exclude = ["main.cc"],
    tags = ["no-tsan"],
    textual_hdrs = glob(["html/*"]),  # For .incbin.
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//:headers",
        "//sdk/base",
        "//sdk/config",
        "//sdk/kernel",
        "//sdk/model",
        "//sdk/observe",
        "//sdk/sinks",
        "@fmt",
        "@rapidjson",
        "@zlib",
    ],
)

perfscope_binary(
    name = "perfscope",
    srcs = ["main.cc"],
    # This file only parses arguments, and optimising CLI11 takes longer than all the rest.
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    data = ["//sdk/preload:libperfscope_preload.so"],  # For `run`.
    tags = ["no-tsan"],
    visibility = ["//visibility:public"],
    deps = [
        ":commands",
        "@cli11",
    ],
)
