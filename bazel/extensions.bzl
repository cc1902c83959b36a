"""The module extension behind MODULE.bazel."""

load(":deps.bzl", "perfscope_deps", "perfscope_dev_deps")

def _system_libraries_impl(_ctx):
    perfscope_deps()
    perfscope_dev_deps()

system_libraries = module_extension(_system_libraries_impl)
