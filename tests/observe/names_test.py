"""A sample has the right name, or none with the reason. binutils say what is right."""

import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from harness import SANITIZER, as_root, run
from sampled import count, samples

LINKED = os.path.abspath("tests/observe/linked")
WRAPPED = os.path.abspath("tests/observe/wrapped")
NAME_AT = os.path.abspath("tests/observe/name_at")
SOURCE = os.path.abspath("tests/observe/named_code.c")


def build(path, *flags):
    subprocess.run(["gcc", "-O1", "-g", "-shared", "-fPIC", *flags, SOURCE, "-o", path], check=True)
    return path


def shell(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)


def names_by(command, addresses):
    text = "".join(f"{address:#x}\n" for address in addresses)
    return subprocess.check_output(command, input=text, text=True).splitlines()


def instructions(path, *options):
    """Each instruction, but for padding, with the symbol that objdump puts it under."""
    found = {}
    for line in subprocess.check_output(["objdump", "-d", *options, path], text=True).splitlines():
        if heading := re.match(r"[0-9a-f]+ <(.*)>:", line):
            symbol = heading[1]
        elif (code := re.match(r" *([0-9a-f]+):\t[^\t]*\t(.*)", line)) and not re.search(
                r"nop[wl]|xchg +%ax,%ax", code[2]):
            found[int(code[1], 16)] = symbol
    return found


def leaves(result, scope):
    """How many of a scope's samples each leaf outside the program and the C library has."""
    found = Counter()
    for sample in samples(result, scope):
        leaf = sample["stack"][0]
        if re.match(r"(alpha|beta|lib)\.so|\[(unknown|anonymous)", leaf["module"]):
            found[leaf.get("name", "")] += sample["count"]
    for shared in ("run", "getppid@plt"):
        del found[shared]
    return found


def reason(result):
    return result.records[-1]["sampling"]["reason"]


@pytest.fixture
def plugins(tmp_path):
    for name in ("alpha", "beta"):
        build(tmp_path / f"{name}.so", f"-DWORK={name}_work")
    return tmp_path


def assert_all_named(result, scope, name):
    found = set(leaves(result, scope))
    # A sanitizer slows the reader so much that a ring may fill, and some names are then withheld.
    assert found == {name} or (SANITIZER and found <= {name, ""} and "lost" in reason(result))


@pytest.mark.parametrize("program, scenario", [(LINKED, "swap_plugins"),
                                               (WRAPPED, "swap_plugins_on_a_sampled_thread")])
def test_plug_ins_that_take_turns_at_one_address_keep_their_names(plugins, program, scenario):
    result = run(program, scenario, plugins, sample_hz=500)
    assert result.facts["reuses"] > 0 or SANITIZER
    assert_all_named(result, "alpha", "alpha_work")
    assert_all_named(result, "beta", "beta_work")


def test_where_unseen_threads_swap_them_no_name_is_wrong_and_the_reason_is_given(plugins):
    result = run(LINKED, "swap_plugins_on_unseen_threads", plugins, sample_hz=500)
    found = {name: leaves(result, name) for name in ("alpha", "beta")}
    assert "beta_work" not in found["alpha"] and "alpha_work" not in found["beta"]
    assert sum(found["alpha"].values()) > 25
    assert found["alpha"][""] == 0 or "unseen" in reason(result)


def test_files_that_a_deploy_replaces_keep_their_names(plugins):
    result = run(shutil.copy(LINKED, plugins / "app"), "deploy", plugins, sample_hz=500)
    assert_all_named(result, "old", "alpha_work")
    assert_all_named(result, "new", "beta_work")
    assert count(result, leaf="spin_heavy") > 10


def test_a_plug_in_that_is_gone_before_it_is_seen_has_no_name_and_the_reason(plugins):
    result = run(LINKED, "plugin_removed_at_once", plugins, sample_hz=500)
    assert set(leaves(result, "alpha")) == {""} and "alpha.so was removed" in reason(result)


@as_root
def test_in_a_chroot_new_threads_are_found_and_named():
    assert run(LINKED, "spins_in_a_chroot", sample_hz=500, sinks="log").facts["named"] == 1


def test_generated_code_is_named_by_its_perf_map():
    result = run(LINKED, "generated_code", sample_hz=500)
    assert set(leaves(result, "listed")) == {"JS:*render app.js:7"}
    assert set(leaves(result, "unlisted")) == {""} and "perf-PID.map" in reason(result)


def test_stripped_code_has_addr2lines_offsets_and_the_reason(tmp_path):
    full = build(tmp_path / "full.so")
    shell(tmp_path, "strip -o lib.so full.so")
    result = run(LINKED, "one_plugin", tmp_path / "lib.so", sample_hz=500)
    offsets = {sample["stack"][0]["offset"] for sample in samples(result, "plugin")
               if sample["stack"][0]["module"] == "lib.so" and not sample["stack"][0].get("name")}
    assert set(names_by(["addr2line", "-fe", full], offsets)[::2]) == {"work"}
    assert "lib.so is stripped" in reason(result)


def test_names_that_take_libdw_say_so_where_it_is_absent(tmp_path):
    plugin = build(tmp_path / "lib.so", "-Wl,--discard-all")
    (tmp_path / "libdw.so.1").write_text("not a library")
    result = run(LINKED, "one_plugin", plugin, sample_hz=500, LD_LIBRARY_PATH=tmp_path)
    assert set(leaves(result, "plugin")) == {""} and "takes libdw" in reason(result)


SPLIT = ("objcopy --only-keep-debug full.so lib.debug; "
         "objcopy --strip-all --add-gnu-debuglink=lib.debug full.so lib.so")
COMPRESS = ("objcopy --only-keep-debug full.so mini; strip -g mini; xz mini; "
            "objcopy --strip-all --add-section .gnu_debugdata=mini.xz full.so lib.so")
EVERY_NAME = {"work", "run", "bare_label", "outer", "inner", "frame_dummy"}


@pytest.mark.parametrize("flags, script, wanted", [
    ([], "strip -g -o lib.so full.so", EVERY_NAME),
    ([], SPLIT, EVERY_NAME),
    ([], SPLIT + "; mkdir .debug; mv lib.debug .debug", EVERY_NAME),
    (["-Wl,--build-id=none"], SPLIT, EVERY_NAME),
    ([], COMPRESS, {"work", "run", "outer", "inner"}),
    ([], "objcopy --strip-all --keep-section='.debug_*' full.so lib.so", {"work", "run"}),
])
def test_names_are_found_wherever_they_are_kept(tmp_path, flags, script, wanted):
    truth = instructions(build(tmp_path / "full.so", *flags), "-j", ".text")
    for address in sorted(address for address in truth if truth[address] == "inner")[1:]:
        truth[address] = "outer"  # objdump ignores sizes.
    truth = {address: name for address, name in truth.items() if name in wanted}
    shell(tmp_path, script)
    assert set(truth.values()) == wanted
    assert names_by([NAME_AT, tmp_path / "lib.so"], truth) == list(truth.values())


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_the_debug_file_of_another_build_is_not_used(tmp_path, flags):
    truth = instructions(build(tmp_path / "full.so", *flags))
    shell(tmp_path, SPLIT)
    build(tmp_path / "lib.debug", "-DWORK=other", *flags)
    work = [address for address, name in truth.items() if name == "work"]
    assert set(names_by([NAME_AT, tmp_path / "lib.so"], work)) == {"??"}


@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6", "-Wl,-z,now", "-Wl,-z,ibtplt"])
def test_plt_entries_are_named_as_objdump_does(tmp_path, library):
    path = (build(tmp_path / "lib.so", library) if library.startswith("-") else
            subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True).strip())
    found = instructions(path, "-j", ".plt", "-j", ".plt.got", "-j", ".plt.sec")
    truth = {address: name for address, name in found.items() if re.fullmatch(r"\w+@plt", name)}
    assert truth and names_by([NAME_AT, path], truth) == list(truth.values())
