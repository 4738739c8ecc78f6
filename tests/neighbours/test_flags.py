"""Flags that the recorder cannot serve are dropped, or refused in one line."""

import pytest
from project import output_of, run
from recording import compiled, java, jdks, record, record_unchanged, replay, verified


def program(tmp_path, jdk):
    """As a jar, which class archives need."""
    compiled(tmp_path, "Ending", jdk=jdk)
    classes = [path.name for path in tmp_path.glob("*.class")]
    output_of(jdk / "bin/jar", "cf", "app.jar", *classes, cwd=tmp_path)
    return ["-cp", tmp_path / "app.jar", "Ending", "churn"]


def skip_unless_accepted(jdk, *flags):
    if run(java(jdk), *flags, "-version").returncode != 0:
        pytest.skip("this JDK lacks the option")


@pytest.mark.parametrize("jdk", jdks(quick=[17, 25]))
def test_required_sharing_is_dropped(tmp_path, jdk):
    skip_unless_accepted(jdk, "-Xshare:on")
    record_unchanged(tmp_path / "t.qtr", java(jdk), "-Xshare:on", *program(tmp_path, jdk))
    verified(tmp_path / "t.qtr")


@pytest.mark.parametrize("jdk", jdks(since=17, quick=[25]))
@pytest.mark.parametrize(
    ("writer", "reader"),
    [("ArchiveClassesAtExit", "SharedArchiveFile"), ("AOTCacheOutput", "AOTCache")],
)
def test_an_archive_is_ignored_and_none_is_written(tmp_path, jdk, writer, reader):
    trace, archive, arguments = tmp_path / "t.qtr", tmp_path / "archive", program(tmp_path, jdk)
    if run(java(jdk), f"-XX:{writer}={archive}", *arguments).returncode != 0:
        pytest.skip("this JDK lacks the option")
    record_unchanged(trace, java(jdk), f"-XX:{reader}={archive}", *arguments)

    refused = record(trace, java(jdk), f"-XX:{writer}={archive}", *arguments)
    assert (refused.stdout, refused.stderr.count("\n")) == ("", 1)
    assert refused.returncode != 0
    assert f"-XX:{writer}" in refused.stderr
    verified(trace)


@pytest.mark.parametrize("jdk", jdks(since=11, quick=[11]))
def test_a_compiler_written_in_java_is_dropped(tmp_path, jdk):
    flags = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseJVMCICompiler", "-XX:-BootstrapJVMCI"]
    if "jdk.internal.vm.compiler" not in output_of(java(jdk), "--list-modules"):
        pytest.skip("this JDK has no Graal")
    trace = tmp_path / "t.qtr"
    assert record(trace, java(jdk), *flags, *program(tmp_path, jdk)).returncode == 0
    verified(trace)
    assert replay("types", trace, "--type=org.graalvm.*") == []
