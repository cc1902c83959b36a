"""The public headers and the docs' examples, through real compilers."""

import glob
import re
import subprocess
from pathlib import Path

import pytest
from harness import run

STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wpedantic", "-Werror", "-Iinclude"]
LIBRARY = Path("tests/process/libshared.so").resolve()


def compile_with(compiler, *arguments, source=None):
    return subprocess.run([compiler, *STRICT, *map(str, arguments)], input=source,
                          capture_output=True, text=True)


def assert_silent(done):
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_strict_builds_are_silent_and_enabled_and_disabled_files_link(compiler, tmp_path):
    lean = ["-fno-exceptions", "-fno-rtti", "-Wold-style-cast", "-c", "tests/headers/all_macros.cc"]
    assert_silent(compile_with(compiler, "-std=c++17", "-O2", *lean, "-DENTRY_POINT=enabled",
                               "-DPERFSCOPE_NO_SHORT_MACROS", "-o", tmp_path / "on.o"))
    assert_silent(compile_with(compiler, "-std=c++20", *lean, "-DENTRY_POINT=disabled",
                               "-DPERFSCOPE_DISABLE", "-o", tmp_path / "off.o"))
    assert_silent(compile_with(compiler, "-std=c++20", "-O2", "tests/headers/coroutine_cxx20.cc",
                               *tmp_path.glob("*.o"), LIBRARY, "-o", tmp_path / "program"))
    result = run(tmp_path / "program")
    assert result.facts == {"enabled": 5, "disabled": 0, "sum": 22}
    assert {path: result.calls(path) for path in result.paths} == {
        "enabled": 1, "enabled/constant": 1, "enabled/constant/1": 1, "enabled/constant/1/first": 1,
        "enabled/constant/1/constant": 1,
        "enabled/constant/1/second": 1, "request": 1, "request/next": 2, "request/resumed": 1,
        "enabled/constant/1/Second::method": 1, "span": 1, "span/recorded": 1, "span/resumable": 1,
        "request/span": 2, "request/span/step": 5, "request/span/add": 2, "request/span/caught": 2}
    assert result.dropped("unbalanced") == 1
    assert result.records[0]["suspended_scopes"] == {"across": 1}
    assert result.row("request/span/step")["source"]["function"] == "spanning"


@pytest.mark.parametrize("setting, calls", [("on", 100), ("off", 1)])
def test_a_c_scope_calls_the_library_only_once_when_off(setting, calls, tmp_path):
    source = """#include <perfscope/perfscope_c.h>
        #include <stdio.h>
        __typeof__(perfscope_internal_enter) __real_perfscope_internal_enter,
                                             __wrap_perfscope_internal_enter;
        static int calls;
        perfscope_scope* __wrap_perfscope_internal_enter(perfscope_scope* scope,
            struct perfscope_site* site, const char* name, void* const* frame) {
          ++calls;
          return __real_perfscope_internal_enter(scope, site, name, frame);
        }
        int main(void) {
          for (int i = 0; i < 100; ++i) { PERF_SCOPE("loop"); }
          printf("calls=%d\\n", calls);
        }"""
    assert_silent(compile_with("gcc", "-c", "-xc", "-", "-o", tmp_path / "loop.o", source=source))
    assert_silent(compile_with("g++", tmp_path / "loop.o", LIBRARY, "-o", tmp_path / "program",
                               "-Wl,--wrap=perfscope_internal_enter"))
    assert run(tmp_path / "program", PERFSCOPE=setting).facts == {"calls": calls}


def test_spans_counts_and_tags_compile_to_nothing(tmp_path):
    source = """#include <perfscope/coroutine.h>
        int main(int count, char**) {
          perfscope::Span span("request");
          span.tag("id", count);
          const perfscope::Task task(span.context());
          perfscope::record("queued", std::chrono::seconds(count), span.context());
          PERF_COROUTINE("coroutine"); PERF_COUNT("rows", 1); PERF_TAG("id", 1); PERF_METHOD();
        }"""
    assert_silent(compile_with("g++", "-std=c++20", "-O1", "-DPERFSCOPE_DISABLE", "-xc++", "-",
                               "-o", tmp_path / "needs_no_library", source=source))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("switch", ["-DENABLED", "-DPERFSCOPE_DISABLE"])
def test_strict_c11_is_silent(compiler, switch):
    assert_silent(compile_with(compiler, "-std=c11", switch, "-fsyntax-only",
                               "tests/integrations/from_c.c", "samples/checksum.c"))


def test_a_name_that_varies_is_refused_with_the_remedy():
    source = "#include <perfscope/scope.h>\nvoid f(const char* name) { PERF_SCOPE(name); }"
    done = compile_with("g++", "-std=c++17", "-fsyntax-only", "-xc++", "-", source=source)
    assert done.returncode != 0 and "PERF_SCOPE_DYNAMIC" in done.stderr


def included_by(header):
    done = compile_with("g++", "-std=c++17", "-M", "-xc++", "-", source=f"#include <{header}>")
    return [name for name in done.stdout.split() if "/" in name]


def test_the_core_headers_stay_light():
    assert len(included_by("perfscope/scope.h")) < len(included_by("string"))
    heavy = re.compile(r"/(fmt|tbb|benchmark)/|perf_event")
    assert not [name for name in included_by("perfscope/perfscope.h") if heavy.search(name)]


@pytest.mark.parametrize("page", sorted(["README.md", *glob.glob("docs/*.md")]))
def test_the_docs_examples_compile_and_their_links_lead_somewhere(page):
    text = Path(page).read_text()
    for language, example in re.findall(r"^```(c|cpp)\n(.*?)^```", text, re.M | re.S):
        compiler, flags = ("gcc", ["-std=c11", "-xc"]) if language == "c" else (
            "g++", ["-std=c++20" if "coroutine.h" in example else "-std=c++17", "-xc++"])
        assert_silent(compile_with(compiler, *flags, "-fsyntax-only", "-", source=example))
    for target in re.findall(r"\]\(([\w./-]+\.(?:md|png))[)#]", text):
        assert (Path(page).parent / target).exists(), target
    for target, anchor in re.findall(r"\]\(([\w./-]+\.md)?#([^)]+)\)", text):
        linked = (Path(page).parent / target).read_text() if target else text
        assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                          for title in re.findall(r"^#+ (.*)", linked, re.M)], f"{target}#{anchor}"
