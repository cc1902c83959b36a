load("//bazel:rules.bzl", "perfscope_binary", "perfscope_library", "perfscope_pytest")

# The work, which knows nothing of the library.
perfscope_library(
    name = "work",
    srcs = [
        "costly_work.cc",
        "work.cc",
    ],
    hdrs = ["work.h"],
    deps = ["//tests/support:scenario_main"],
    alwayslink = True,
)

perfscope_library(
    name = "scoped_work",
    srcs = [
        "changing_code.cc",
        "rate_work.cc",
        "scoped_work.cc",
        "signal_work.cc",
    ],
    copts = ["-O1"],
    linkopts = ["-ldl"],
    deps = [
        ":work",
        "//:perfscope",
        "//sdk/base",
    ],
    alwayslink = True,
)

perfscope_binary(
    name = "linked",
    deps = [":scoped_work"],
)

perfscope_binary(
    name = "wrapped",
    deps = [
        ":scoped_work",
        "//:threads",
    ],
)

[perfscope_pytest(
    name = name + "_test",
    data = [
        ":linked",
        ":wrapped",
    ],
) for name in [
    "sampling",
    "system",
]]

# Sanitizers add page faults and return instructions of their own.
perfscope_pytest(
    name = "probes_test",
    data = [
        ":decode",
        ":linked",
        ":wrapped",
    ],
    tags = ["no-sanitizer"],
)

perfscope_binary(
    name = "decode",
    srcs = ["decode.cc"],
    deps = [
        "//sdk/probes",
        "//sdk/symbols",
    ],
)

perfscope_binary(
    name = "name_at",
    srcs = ["name_at.cc"],
    deps = ["//sdk/symbols"],
)

perfscope_pytest(
    name = "names_test",
    data = [
        "named_code.c",
        ":linked",
        ":name_at",
        ":wrapped",
    ],
)

perfscope_binary(
    name = "plain",
    deps = [":work"],
)

perfscope_binary(
    name = "static",
    linkopts = ["-static"],
    tags = ["no-sanitizer"],
    deps = [":work"],
)

[perfscope_pytest(
    name = name + "_test",
    data = [
        "calling_code.c",
        "running.py",
        ":linked",
        ":plain",
        ":static",
        ":wrapped",
        "//sdk/cli:perfscope",
        "//tests/support:without_perf",
    ],
    tags = ["no-sanitizer"],
) for name in [
    "run",
    "signal",
    "stacks",
]]

perfscope_pytest(
    name = "rate_test",
    data = [
        ":linked",
        "//tests/support:without_perf",
    ],
)

# As probes_test.
perfscope_pytest(
    name = "overhead_test",
    data = [":wrapped"],
    tags = ["no-sanitizer"],
)
