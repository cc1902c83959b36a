load("//bazel:rules.bzl", "perfscope_pytest")

perfscope_pytest(
    name = "headers_test",
    data = glob(["*.cc"]) + [
        "//docs:pages",
        "//:readme_and_headers",
        "//samples:checksum.c",
        "//tests/integrations:from_c.c",
        "//tests/process:libshared.so",
    ],
    tags = ["no-sanitizer"],
)
