load("//bazel:rules.bzl", "perfscope_test")

perfscope_test(
    name = "threads_test",
    srcs = [
        "delivery_test.cc",
        "ticker_test.cc",
    ],
    deps = [
        "//sdk/base",
        "//sdk/collect",
    ],
)

perfscope_test(
    name = "harvest_test",
    srcs = [
        "cursor_test.cc",
        "harvest_test.cc",
    ],
    tags = ["no-tsan"],
    deps = [
        "//sdk/collect",
        "//sdk/kernel",
        "//sdk/model",
        "//sdk/record",
    ],
)
