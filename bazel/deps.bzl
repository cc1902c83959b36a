"""The system's libraries, under the names that the Bazel registry gives them.

A workspace that declares one of these repositories first keeps its own.
"""

_LOAD = 'load("@rules_cc//cc:defs.bzl", "cc_library")\n'
_TARGET = 'cc_library(name = "{}", linkopts = {}, visibility = ["//visibility:public"])\n'

def _system_repository_impl(ctx):
    targets = [_TARGET.format(*target) for target in ctx.attr.targets.items()]
    ctx.file("BUILD", _LOAD + "".join(targets))

_system_repository = repository_rule(
    _system_repository_impl,
    attrs = {"targets": attr.string_list_dict()},
)

def _declare(repositories):
    for name, targets in repositories.items():
        if not native.existing_rule(name):
            _system_repository(name = name, targets = targets)

def perfscope_deps():
    """Declares what the library and its integrations link."""
    _declare({
        "fmt": {"fmt": ["-lfmt"]},
        "google_benchmark": {"benchmark": ["-lbenchmark", "-pthread"]},
        "onetbb": {"tbb": ["-ltbb"]},
    })

def perfscope_dev_deps():
    """Declares what only the command, the samples and the tests link."""
    _declare({
        "cli11": {"cli11": []},
        "cpp-httplib": {"httplib": ["-lcpp-httplib", "-pthread"]},
        "googletest": {"gtest_main": ["-lgtest_main", "-lgmock", "-lgtest", "-pthread"]},
        "spdlog": {"spdlog": ["-lspdlog", "-lfmt", "-pthread"]},
        "zlib": {"zlib": ["-lz"]},
    })
