load("//bazel:rules.bzl", "perfscope_binary", "perfscope_pytest", "perfscope_test")

perfscope_binary(
    name = "puppet",
    srcs = ["puppet.cc"],
    deps = ["//:perfscope"],
)

filegroup(
    name = "puppeteer",
    srcs = [
        "puppeteer.py",
        ":puppet",
    ],
    visibility = ["//tests/cli:__pkg__"],
)

perfscope_test(
    name = "sinks_test",
    srcs = ["sinks_test.cc"],
    tags = ["no-tsan"],
    deps = ["//sdk/sinks"],
)

perfscope_pytest(
    name = "files_test",
    data = [":puppeteer"],
)

perfscope_pytest(
    name = "formats_test",
    data = [":puppeteer"],
    tags = ["no-tsan"],
)

perfscope_pytest(
    name = "prometheus_test",
    data = [
        ":puppeteer",
        "//samples/export:metrics_server",
    ],
    tags = ["no-sanitizer"],
)

perfscope_pytest(
    name = "samples_test",
    data = [
        ":puppeteer",
        "//samples/export:own_sink",
        "//samples/export:spdlog_sink",
    ],
    tags = ["no-sanitizer"],
)
