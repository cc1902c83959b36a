"""The project's compiler flags, and its rules with those flags applied."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wpedantic"] + select({
    "//bazel:werror": ["-Werror"],
    "//conditions:default": [],
})

_CXX = ["-std=c++17"] + _WARNINGS

# Lets .incbin find the project's files, also when it is another workspace's dependency.
ASSEMBLER_INCLUDES = ["-Wa,-I" + (Label("//:BUILD").workspace_root or ".")]

def perfscope_library(name, copts = [], **kwargs):
    """A library that exports only what is marked PERFSCOPE_API."""
    cc_library(
        name = name,
        copts = _CXX + ["-fvisibility=hidden", "-fvisibility-inlines-hidden"] + copts,
        linkstatic = True,
        **kwargs
    )

def perfscope_layer(name, **kwargs):
    """One folder of sdk/, compiled as one unit: its files then share the work on their headers."""
    native.genrule(
        name = name + "_unit",
        srcs = native.glob(["**/*.cc"]),
        outs = [name + "_unit.cc"],
        cmd = """for file in $(SRCS); do echo "#line 1 \\"$$file\\""; cat $$file; done >$@""",
        visibility = ["//visibility:private"],
    )
    perfscope_library(name, srcs = [name + "_unit.cc"], hdrs = native.glob(["**/*.h"]), **kwargs)

def perfscope_binary(name, copts = [], **kwargs):
    """A C++ program or plug-in."""
    cc_binary(name = name, copts = _CXX + copts, **kwargs)

def perfscope_c_binary(name, **kwargs):
    """A C11 program."""
    cc_binary(name = name, copts = ["-std=c11"] + _WARNINGS, **kwargs)

def perfscope_test(name, deps = [], copts = [], **kwargs):
    """A GoogleTest program."""
    cc_test(
        name = name,
        copts = _CXX + ["-O0", "-U_FORTIFY_SOURCE"] + copts,  # Optimising tests only costs time.
        deps = deps + ["@googletest//:gtest_main"],
        linkstatic = True,
        **kwargs
    )

def perfscope_pytest(name, data = [], also_without_perf = False, tags = [], **kwargs):
    """Runs NAME.py, which drives the programs in `data` as real processes.

    `also_without_perf` adds NAME_without_perf, which runs it where perf_event_open is refused.

    These hold real times against the kernel's, which a hypervisor spoils when it takes a CPU away.
    So a failure is tried again, and shown as FLAKY if it passes then.
    """
    kwargs["flaky"] = True
    script = "$(location {}.py)".format(name)
    data = data + [name + ".py", "//tests/support:python"]
    runner = ["//tests/support:pytest.sh"]
    native.sh_test(name = name, srcs = runner, args = [script], data = data, tags = tags, **kwargs)
    if also_without_perf:
        native.sh_test(
            name = name + "_without_perf",
            srcs = runner,
            args = ["--without-perf", script],
            data = data + ["//tests/support:without_perf"],
            tags = tags + ["no-sanitizer"],
            **kwargs
        )
