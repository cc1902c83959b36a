"""Go's pprof reads the pprof file, and Chromium runs the HTML report."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from command import FIXTURE, lines, perfscope, record, row
from puppeteer import HOSTILE_NAMES, Puppet

MS = 10**6
INTERVALS = lines(*(record(
    row("main", [100 * MS], 10 * MS, {"page-faults": 0}),
    row("main/slow", [20 * MS, 40 * MS], 15 * MS, {"page-faults": 10}),
    row("main/slow/inner<T>(int)", [45 * MS], counters={"page-faults": 10}),
    row("main/quick", [10 * MS] * 3, counters={"page-faults": 80}), seq=seq) for seq in range(4)))


@pytest.fixture(scope="module")
def hostile_log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    with Puppet(folder, sinks="jsonl:log", labels="k=</script>/*PROFILE*/") as puppet:
        puppet.call_hostile_names()
    return (folder / "log").read_bytes()


def pprof(folder, log, *options):
    perfscope("report", "-", "-o", folder / "profile.pb.gz", stdin=log)
    env = {**os.environ, "HOME": str(folder)}
    return subprocess.run(["go", "tool", "pprof", *options, folder / "profile.pb.gz"], env=env,
                          capture_output=True, text=True, check=True).stdout


def top(listing):
    """Each name's flat and cumulative value."""
    found = re.findall(r"^ *(\S+) +\S+% +\S+% +(\S+) +\S+%  (.*)$", listing, re.M)
    return {name: (flat, cumulative) for flat, cumulative, name in found if flat != "flat"}


def test_pprof_finds_the_self_and_total_of_each_scope(tmp_path):
    listing = pprof(tmp_path, INTERVALS, "-top", "-unit=ms")
    assert "Type: wall" in listing and "Duration: 4s" in listing
    assert top(listing) == {"main": ("40ms", "400ms"), "slow": ("60ms", "240ms"),
                            "inner<T>(int)": ("180ms", "180ms"), "quick": ("120ms", "120ms")}
    faults = top(pprof(tmp_path, INTERVALS, "-top", "-sample_index=page-faults"))
    assert faults["main"] == ("0", "400")


def test_pprof_finds_sampled_stacks_under_their_scopes(tmp_path):
    listing = pprof(tmp_path, FIXTURE.read_bytes(), "-traces")
    assert "Type: samples" in listing
    assert "45 json::scan(char const*) main parse request --" in " ".join(listing.split())


def test_pprof_keeps_hostile_names_apart(tmp_path, hostile_log):
    found = top(pprof(tmp_path, hostile_log, "-top", "-sample_index=calls", "-nodefraction=0"))
    assert sorted(int(flat) for flat, _ in found.values()) == list(range(1, len(HOSTILE_NAMES) + 1))


PRELUDE = """
const all = (selector) => [...document.querySelectorAll(selector)];
const names = () => all("#scopes td.name").map((cell) => cell.title);
const frames = () => Object.fromEntries(all(".frame").map(
    (frame) => [frame.firstChild?.textContent, Math.round(parseFloat(frame.style.width))]));
const click = (selector, text) =>
    all(selector).find((one) => one.textContent.includes(text)).click();
const set = (id, value, event) => {
  document.getElementById(id).value = value;
  document.getElementById(id).dispatchEvent(new Event(event));
};
const seen = {errors};
"""


def browse(folder, log, script):
    """Opens the report, runs `script` as its user would act, and returns what it put in `seen`."""
    page = perfscope("report", "-", "--format", "html", stdin=log).stdout.decode()
    watch = "<script>const errors = []; onerror = (message) => errors.push(message);</script>"
    probe = (f"<script>{{{PRELUDE}try {{{script}}} catch (error) {{errors.push(String(error));}}"
             "document.body.textContent = JSON.stringify(seen);}</script>")
    (folder / "page.html").write_text(page.replace("<body>", "<body>" + watch, 1) + probe)
    command = [shutil.which("chromium") or "chromium-browser", "--headless", "--disable-gpu",
               "--disable-quic", "--no-first-run", "--disable-background-networking",
               "--disable-component-update", "--disable-sync", f"--user-data-dir={folder}/browser",
               *(["--no-sandbox"] if os.geteuid() == 0 else []), "--dump-dom",
               (folder / "page.html").as_uri()]
    env = {**os.environ, "HOME": str(folder), "TMPDIR": "/tmp"}  # Its socket needs a short path.
    browser = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert "<body>" in browser.stdout, browser.stderr
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", browser.stdout, re.S)[1]))
    assert seen.pop("errors") == []
    return seen


def test_the_page_zooms_sorts_folds_and_draws(tmp_path):
    seen = browse(tmp_path, INTERVALS, """
        seen.start = frames();
        click(".frame", "slow");
        seen.zoomed = frames();
        seen.selected = document.getElementById("selected").textContent;
        seen.buckets = all("#histogram .bucket").map((bar) => bar.textContent.split(" ")[0]);
        seen.course = all("#course rect").map((bar) => bar.textContent.split("UTC: ")[1]);
        click("#reset", "Reset");
        set("measure", "page-faults", "change");
        seen.faults = frames();
        seen.order = names();
        click("#scopes th button", "calls");
        seen.sorted = names();
        all("#scopes button.fold")[1].click();
        seen.folded = names();
        set("search", "QUI", "input");
        seen.found = names();
        seen.requests = performance.getEntriesByType("resource").length;""")
    inner = "inner<T>(int)"
    assert seen == {
        "start": {"all": 100, "main": 100, "slow": 60, inner: 45, "quick": 30},
        "zoomed": {"all": 100, "main": 100, "slow": 100, inner: 75},
        "selected": "main › slow", "buckets": ["4", "4"],
        "course": ["2 calls, mean 30 ms, slowest 40 ms"] * 4,
        "faults": {"all": 100, "main": 100, "slow": 20, inner: 10, "quick": 80},
        "order": ["main", "slow", inner, "quick"], "sorted": ["main", "quick", "slow", inner],
        "folded": ["main", "quick", "slow"], "found": ["main", "quick"], "requests": 0}


def test_the_page_shows_samples_totals_and_what_is_missing(tmp_path):
    seen = browse(tmp_path, FIXTURE.read_bytes(),
                  "seen.frames = frames(); seen.text = document.body.innerText;")
    assert seen["frames"]["json::scan(char const*)"] == 45
    for words in ("hottest functions", "beyond the scopes", "still open", "overhead: about",
                  "unavailable: cache-misses", "4 intervals of 3 runs"):
        assert words in seen["text"]


def test_hostile_names_are_only_text_in_the_page(tmp_path, hostile_log):
    seen = browse(tmp_path, hostile_log, """
        for (let i = 0; i < names().length; ++i) all("#scopes tbody tr")[i].click();
        seen.names = names();
        seen.intruders = all("img").length;
        seen.title = document.title;""")
    assert len(set(seen["names"])) == len(HOSTILE_NAMES)
    assert "</script><img src=x onerror=document.title='owned'>" in seen["names"]
    assert (seen["intruders"], seen["title"]) == (0, "puppet · perfscope")
