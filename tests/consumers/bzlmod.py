"""A Bazel project with a MODULE.bazel uses perfscope, and runs. ./dev conda runs this file.

No registry is asked: each module that Bazel itself depends on gets a stand-in. The one for rules_cc
hands its rules back to Bazel, which is possible up to version 7.
"""

import re
import shutil
from pathlib import Path

from outside import CACHE, assert_profiles, sh

PREFIX = CACHE / "conda/bazel"
FORWARDED = {
    "rules_cc/cc/defs.bzl": ["cc_binary", "cc_library", "cc_test", "cc_toolchain",
                             "cc_toolchain_suite"],
    "rules_python/python/defs.bzl": ["py_binary", "py_library", "py_test"],
}


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def bazel(project, *words):
    return sh(PREFIX / "bin/bazel", "--batch", f"--output_base={project}/out", *words,
              cwd=project, JAVA_HOME=PREFIX / "lib/jvm")


def stand_ins(project, folder):
    """Gives the flags that replace the registry."""
    install = Path(bazel(project, "info", "--noenable_bzlmod", "install_base").split()[-1])
    flags = [f"--registry=file://{folder}", "--lockfile_mode=off"]
    tools = (install / "embedded_tools/MODULE.bazel").read_text()
    for name in re.findall(r'bazel_dep\(name = "(\w+)"', tools):
        write(folder / name / "MODULE.bazel", f'module(name = "{name}")')
        flags.append(f"--override_module={name}={folder / name}")
    shutil.copytree(install / "platforms", folder / "platforms", dirs_exist_ok=True)
    write(folder / "platforms/MODULE.bazel",
          'module(name = "platforms")\n'
          'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")\n')
    for path, rules in FORWARDED.items():
        write((folder / path).with_name("BUILD"))
        write(folder / path, "".join(f"def {rule}(**kwargs):\n    native.{rule}(**kwargs)\n"
                                     for rule in rules))
    return flags


def test_bzlmod(area):
    project = area / "bzlmod"
    write(project / "MODULE.bazel",
          'bazel_dep(name = "perfscope")\n'
          f'local_path_override(module_name = "perfscope", path = "{area}/perfscope")\n')
    write(project / "BUILD",
          'cc_binary(name = "app", srcs = ["app.cc"], deps = ["@perfscope//:perfscope"])\n')
    shutil.copy(area / "user/app.cc", project)
    bazel(project, "build", *stand_ins(project, area / "modules"), "--noenable_workspace",
          f"--disk_cache={CACHE}/bazel", "--spawn_strategy=local", "--cxxopt=-std=c++17",
          "//:app")
    assert_profiles(project / "bazel-bin/app")
