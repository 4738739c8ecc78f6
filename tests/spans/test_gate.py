"""The example Maven project, with each test a span and `check` as its gate."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import qtrtrace
from project import BIN, DEFAULT_JDK, ROOT, ask, output_of, run
from recording import compiled, jars, java, record

CONSOLE = "org.junit.platform:junit-platform-console-standalone:1.14.2"
TESTS = {"findsProducts": 3, "listsPrices": 1, "searchesInParallel": 1}


class Example:
    def __init__(self, folder):
        self.folder = shutil.copytree(ROOT / "examples/maven", folder / "project")
        self.baseline = self.folder / "memory.json"
        self.trace = self.folder / "target/tests.qtr"
        self.classes = self.folder / "target/classes"
        self.classes.mkdir(parents=True, exist_ok=True)

    def compile(self):
        sources = self.folder.rglob("*.java")
        output_of(DEFAULT_JDK / "bin/javac", "-cp", *jars(CONSOLE), "-d", self.classes, *sources)

    def run_in_console(self, *settings):
        class_path = ":".join(map(str, [self.classes, qtrtrace.JAR, *jars(CONSOLE)]))
        flags = ["-Djunit.jupiter.extensions.autodetection.enabled=true", *settings]
        launcher = ["org.junit.platform.console.ConsoleLauncher", "execute"]
        command = [java(), *flags, "-cp", class_path, *launcher, "-c", "com.acme.CatalogTest"]
        done = record(self.trace, *command)
        assert done.returncode == 0, done.stdout + done.stderr

    def run_in_maven(self):
        library = f"-Dqtrtrace.lib={qtrtrace.JAR.parent}"
        output_of("mvn", "--batch-mode", "--quiet", "test", library, cwd=self.folder)

    def check(self, *options):
        options = ["--baseline", self.baseline, "--format=json", *options]
        return run(BIN / "qtr-replay", "check", self.trace, *options)

    def keep_450_kib_more(self):
        """Edits the source, which also moves every line of it. Returns the new line's name."""
        source = self.folder / "src/main/java/com/acme/Catalog.java"
        text = source.read_text().replace("Catalog {\n", "Catalog {\n    private byte[] cache;\n")
        added = "        cache = new byte[450 * 1024];"
        text = text.replace("priceList() {\n", f"priceList() {{\n{added}\n")
        source.write_text(text)
        return f"com.acme.Catalog.priceList:{text.splitlines().index(added) + 1}"

    def assert_passes(self, *options):
        done = self.check(*options)
        assert (done.returncode, json.loads(done.stdout)) == (0, []), done.stderr

    def assert_fails_for(self, line):
        report = self.folder / "memory.xml"
        done = self.check("--junit", report)
        assert done.returncode == 1
        worse = [row for row in json.loads(done.stdout) if row["span"] != "(total)"]
        assert {(row["span"], row["line"]) for row in worse} == {
            ("com.acme.CatalogTest.listsPrices", line)
        }
        kept = next(row for row in worse if row["measure"] == "kept_bytes")
        assert kept["actual"] - kept["baseline"] == pytest.approx(450 * 1024, abs=4096)
        case = ElementTree.parse(report).find("testcase[@name='com.acme.CatalogTest.listsPrices']")
        assert line in case.find("failure").text


@pytest.mark.parametrize("unchanged_runs", [1, pytest.param(20, marks=pytest.mark.long)])
def test_check_passes_unchanged_runs_and_names_a_regression(unchanged_runs, tmp_path):
    example = Example(tmp_path)
    example.compile()
    example.run_in_console()
    assert {row["name"]: row["spans"] for row in ask("spans", example.trace)} == {
        f"com.acme.CatalogTest.{test}": count for test, count in TESTS.items()
    }
    example.assert_passes("--update", "--no-leaks")
    assert example.baseline.stat().st_size < 8000
    for _ in range(unchanged_runs):
        example.run_in_console()
        example.assert_passes()

    line = example.keep_450_kib_more()
    example.compile()
    example.run_in_console()
    example.assert_fails_for(line)
    with pytest.warns(qtrtrace.TraceWarning):
        assert not qtrtrace.open(example.trace).check(example.baseline).passed


@pytest.mark.long
def test_the_same_through_maven(tmp_path):
    example = Example(tmp_path)
    example.run_in_maven()
    example.assert_passes("--update")
    line = example.keep_450_kib_more()
    example.run_in_maven()
    example.assert_fails_for(line)


def test_tests_that_run_side_by_side_cover_their_own_threads(tmp_path):
    example = Example(tmp_path)
    example.compile()
    example.run_in_console(
        "-Djunit.jupiter.execution.parallel.enabled=true",
        "-Djunit.jupiter.execution.parallel.mode.default=concurrent",
    )
    rows = ask("spans", example.trace, "--each")
    assert [(row["all_threads"], row["finished"]) for row in rows] == [(False, True)] * 5


def test_check_can_demand_no_leaks(tmp_path):
    trace, baseline = tmp_path / "t.qtr", tmp_path / "memory.json"
    flags = compiled(tmp_path, Path(__file__).parent / "programs/Audited")

    def record_keeping_it_in(holder):
        done = record(trace, java(), *flags, "Audited", holder, options=["--span=Audited.serve"])
        assert done.returncode == 0, done.stderr

    record_keeping_it_in("local")
    assert len(ask("leaks", trace)) == 1
    assert (
        ask("check", trace, "--baseline", tmp_path / "other.json", "--update", "--no-leaks") == []
    )

    record_keeping_it_in("static")
    ask("check", trace, "--baseline", baseline, "--update")
    done = run(BIN / "qtr-replay", "check", trace, "--baseline", baseline, "--no-leaks")
    assert done.returncode == 1
    assert "Audited.AUDIT[] leaks" in done.stderr
    assert "From Audited.serve:16" in done.stderr
