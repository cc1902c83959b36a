"""Lets Bazel 4 to 7 build with no network.

Bazel downloads a few rule repositories only to reach rules that it has built in. These local
stand-ins hand the calls straight back to it.
"""

def _files_repository_impl(ctx):
    for path, content in dict({"BUILD": ""}, **ctx.attr.files).items():
        ctx.file(path, content)

_files_repository = repository_rule(_files_repository_impl, attrs = {"files": attr.string_dict()})

def _macros(names, body):
    return "\n".join(["def {0}(**kwargs):\n    {1}\n".format(n, body.format(n)) for n in names])

def _rules(name, package, macros, body):
    _files_repository(
        name = name,
        files = {package + "/BUILD": "", package + "/defs.bzl": _macros(macros, body)},
    )

_NATIVE = "native.{}(**kwargs)"
_EMPTY_GROUP = 'filegroup(name = "{}", srcs = ["BUILD"], visibility = ["//visibility:public"])\n'

def offline_rule_repositories():
    """Declares the stand-ins. Call it first in WORKSPACE."""
    cc = ["cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"]
    _rules("rules_cc", "cc", cc, _NATIVE)
    _rules("rules_java", "java", ["java_import", "java_runtime", "java_toolchain"], _NATIVE)
    _rules("rules_python", "python", ["py_binary", "py_runtime_pair", "py_test"], "pass")
    _files_repository(
        name = "bazel_skylib",
        files = {"bzl_library.bzl": _macros(["bzl_library"], "pass")},
    )
    groups = [_EMPTY_GROUP.format(n) for n in ["coverage_report_generator", "lcov_merger"]]
    _files_repository(name = "remote_coverage_tools", files = {"BUILD": "".join(groups)})
