workspace(name = "perfscope")

load("//bazel:offline.bzl", "offline_rule_repositories")

offline_rule_repositories()

load("//bazel:deps.bzl", "perfscope_deps", "perfscope_dev_deps")

perfscope_deps()

perfscope_dev_deps()
