"""Opens a log's reports in Go's pprof and in Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

from command import perfscope


def pprof(folder, log, *options):
    perfscope("report", "-", "-o", folder / "profile.pb.gz", stdin=log)
    env = {**os.environ, "HOME": str(folder)}
    return subprocess.run(["go", "tool", "pprof", *options, folder / "profile.pb.gz"], env=env,
                          capture_output=True, text=True, check=True).stdout


def top(listing):
    """Each name's flat and cumulative value."""
    found = re.findall(r"^ *(\S+) +\S+% +\S+% +(\S+) +\S+%  (.*)$", listing, re.M)
    return {name: (flat, cumulative) for flat, cumulative, name in found if flat != "flat"}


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
