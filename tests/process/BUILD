load("//bazel:rules.bzl", "perfscope_binary", "perfscope_pytest", "perfscope_test")

SCENARIO_FILES = [
    "accuracy",
    "counting",
    "delivery",
    "host_changes",
    "hot",
    "nesting",
    "spans",
    "tracing",
]

perfscope_binary(
    name = "scenarios",
    srcs = [name + ".cc" for name in SCENARIO_FILES + ["lifecycle"]],
    copts = ["-O1"],
    visibility = ["//tests/cli:__pkg__"],
    deps = [
        "//:perfscope",
        "//tests/support:multiply",
        "//tests/support:scenario_main",
    ],
)

[perfscope_pytest(
    name = name + "_test",
    also_without_perf = True,
    data = [":scenarios"],
) for name in SCENARIO_FILES]

perfscope_binary(
    name = "statics",
    srcs = ["statics.cc"],
    copts = ["-O0"],  # Otherwise the compiler may drop the allocations.
    deps = ["//:perfscope"],
)

perfscope_binary(
    name = "locked_heap",
    srcs = ["locked_heap.cc"],
    copts = ["-O1"],
    deps = ["//:perfscope"],
)

perfscope_binary(
    name = "fork_handlers",
    srcs = ["fork_handlers.cc"],
    copts = ["-O1"],
    deps = [
        "//:perfscope",
        "//tests/support:scenario_main",
    ],
)

perfscope_pytest(
    name = "lifecycle_test",
    also_without_perf = True,
    data = [
        ":fork_handlers",
        ":locked_heap",
        ":alpha.so",
        ":omega.so",
        ":own_copy.so",
        ":plugin_host",
        ":scenarios",
        ":statics",
    ],
)

perfscope_binary(
    name = "libstatics.so",
    srcs = ["library_statics.cc"],
    copts = ["-O0"],
    linkshared = True,
    deps = ["//:headers"],
)

perfscope_binary(
    name = "library_user",
    srcs = [
        "library_user.cc",
        ":libstatics.so",
    ],
    deps = ["//:perfscope"],
)

perfscope_pytest(
    name = "loading_test",
    data = [
        ":large_tls.so",
        ":library_user",
        ":plugin_host",
    ],
    tags = ["no-sanitizer"],
)

# The library as a shared object, which only the plug-ins bring in.
perfscope_binary(
    name = "libshared.so",
    linkopts = ["-Wl,--undefined=perfscope_begin"],
    linkshared = True,
    visibility = [
        "//bench:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//:perfscope"],
)

[perfscope_binary(
    name = name + ".so",
    srcs = [
        "plugin.cc",
        ":libshared.so",
    ],
    copts = ["-O0"],  # Keeps the inline function out of line.
    linkshared = True,
    local_defines = ['PLUGIN_NAME=\\"{}\\"'.format(name)],
    deps = ["//:headers"],
) for name in [
    "alpha",
    "omega",
]]

perfscope_binary(
    name = "own_copy.so",
    srcs = ["plugin.cc"],
    linkshared = True,
    local_defines = ['PLUGIN_NAME=\\"own\\"'],
    deps = ["//:perfscope"],
)

perfscope_binary(
    name = "large_tls.so",
    srcs = ["large_tls_plugin.cc"],
    linkshared = True,
    deps = ["//:perfscope"],
)

perfscope_binary(
    name = "plugin_host",
    srcs = ["plugin_host.cc"],
    linkopts = ["-ldl"],
    deps = ["//tests/support"],
)

perfscope_binary(
    name = "soak",
    srcs = ["soak.cc"],
    copts = ["-O1"],
    deps = [
        "//:perfscope",
        "//tests/support",
    ],
)

sh_test(
    name = "soak_test",
    srcs = [":soak"],
    args = [
        "6",  # Seconds.
        "1",  # The seed.
    ],
)

perfscope_test(
    name = "generated_test",
    srcs = ["generated_test.cc"],
    copts = ["-O1"],
    flaky = True,  # See perfscope_pytest.
    shard_count = 16,  # A seed that the hypervisor spoils is then tried again alone.
    tags = ["no-sanitizer"],  # A sanitizer's own page faults would count.
    deps = [
        "//:perfscope",
        "//tests/support",
    ],
)

perfscope_test(
    name = "stolen_time_test",
    srcs = ["stolen_time_test.cc"],
    flaky = True,  # See perfscope_pytest.
    tags = ["no-sanitizer"],  # They stand in for clock_gettime too.
    deps = [
        "//:perfscope",
        "//tests/support",
    ],
)

perfscope_test(
    name = "detour_test",
    srcs = ["detour_test.cc"],
    deps = [
        "//:perfscope",
        "//sdk/record",
        "//tests/support",
    ],
)

perfscope_test(
    name = "late_filter_test",
    srcs = ["late_filter_test.cc"],
    deps = [
        "//:perfscope",
        "//tests/support",
    ],
)

[perfscope_binary(
    name = "allocations" + suffix,
    srcs = ["allocations.cc"],
    copts = ["-O1"],
    tags = ["no-sanitizer"],
    deps = [
        library,
        "//tests/support:scenario_main",
    ],
) for suffix, library in [
    ("", "//:allocations"),
    ("_unlinked", "//:perfscope"),
]]

perfscope_binary(
    name = "static_new",
    srcs = ["static_new.cc"],
    linkopts = [
        "-Wl,--as-needed",
        "-l:libstdc++.a",
    ],
    tags = ["no-sanitizer"],
    deps = ["//sdk/preload:allocation_wrappers"],
)

perfscope_pytest(
    name = "allocations_test",
    data = [
        ":allocations",
        ":allocations_unlinked",
        ":static_new",
        "//sdk/cli:perfscope",
    ],
    tags = ["no-sanitizer"],
)
