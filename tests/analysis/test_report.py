"""The report draws in headless Chromium with nothing on the console, and answers clicks."""

import html
import json
import os
import re
import shutil

from project import BIN, ask, output_of, run

HOSTILE_NAME = "<img src=x onerror=console.error(1)><!--<script>.qtr"

# Runs after the page's own scripts, and leaves what it saw in the document.
PROBE = """<script>
const column = (i) =>
    [...document.querySelectorAll('#sites tbody tr')].map((r) => r.cells[i].textContent);
const button = (within, text) =>
    [...document.querySelectorAll(`#${within} button`)].find((b) => b.textContent === text);
const isPainted = (canvas) =>
    canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some((v) => v);
const seen = {
  run: byId('run').textContent,
  painted: [...document.querySelectorAll('canvas')].filter(isPainted).map((canvas) => canvas.id),
  leaks: byId('leaks').textContent,
  line: document.querySelector('#lines td').textContent,
  by_bytes: column(1)[0],
};
button('sites', 'Objects').click();
seen.by_objects = column(1)[0];
byId('search').value = 'SERVER$';
byId('search').dispatchEvent(new Event('input'));
seen.found = column(1);
seen.widths = [button('flame', 'long[]').style.width];
button('flame', 'long[]').click();
seen.widths.push(button('flame', 'long[]').style.width);
append(document.body, 'output', {textContent: JSON.stringify(seen)});
</script>"""


def browse(trace, folder):
    page = folder / "report.html"
    output_of(BIN / "qtr-replay", "report", trace, "-o", page)
    with page.open("a") as file:
        file.write(PROBE)
    done = run(
        "chromium",
        *["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
        *["--disable-background-networking", "--disable-component-update"],
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={folder}/profile",
        *["--enable-logging=stderr", "--dump-dom", page.as_uri()],
    )
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    return json.loads(html.unescape(re.search("<output>(.*)</output>", done.stdout)[1]))


def test_report_of_a_leak(record, tmp_path):
    trace = shutil.copy(record("Server", "leak"), tmp_path / HOSTILE_NAME)
    seen = browse(trace, tmp_path)
    assert seen["run"].startswith(HOSTILE_NAME)
    assert seen["painted"] == ["timeline", "histogram", "survival"]
    assert "static Server.listeners" in seen["leaks"]
    sites = ask("sites", trace)
    assert sites[0]["site"].endswith(seen["by_bytes"])
    assert max(sites, key=lambda site: site["objects"])["site"].endswith(seen["by_objects"])
    assert len(seen["found"]) == sum("Server$" in s["line"] + s["site"] + s["type"] for s in sites)
    assert seen["line"] == ask("sites", trace, "--by", "line")[0]["line"]
    assert seen["widths"][0] != seen["widths"][1] == "100%"


def test_report_with_calls_and_no_leak(lives_in_detail, tmp_path):
    seen = browse(lives_in_detail, tmp_path)
    assert seen["leaks"].startswith("None")
    assert seen["by_bytes"].startswith("Lives.makeOwner")
