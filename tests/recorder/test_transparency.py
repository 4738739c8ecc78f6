"""A program cannot tell that it is being recorded."""

import pytest
from project import output_of
from recording import compiled, java, jdks, record, record_unchanged, verified


@pytest.mark.parametrize("jdk", jdks())
@pytest.mark.parametrize("detail", ["lifetimes", pytest.param("uses", marks=pytest.mark.long)])
def test_what_a_program_sees_of_itself(tmp_path, jdk, detail):
    flags = ["-Xverify:all", *compiled(tmp_path, "Observer", jdk=jdk)]
    trace = tmp_path / "t.qtr"
    done = record_unchanged(trace, java(jdk), *flags, "Observer", options=["--detail", detail])
    assert done.returncode == 7
    assert "false" not in done.stdout
    verified(trace)


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
@pytest.mark.parametrize("mode", ["-Xint", "-Xbatch"])
def test_a_recursion_that_fitted_still_fits(tmp_path, jdk, mode):
    command = [java(jdk), mode, *compiled(tmp_path, "Limits", jdk=jdk), "Limits", "depth", 10**8]
    plain = output_of(*command).split()
    recorded = record(tmp_path / "t.qtr", *command, options=["--detail=calls"]).stdout.split()
    assert len(plain) == 3
    assert all(int(a) >= int(b) for a, b in zip(recorded, plain, strict=True))


@pytest.mark.parametrize("jdk", jdks(quick=[11, 17]))
@pytest.mark.parametrize("limit", ["stack", "heap"])
def test_running_out(tmp_path, jdk, limit):
    flags = ["-Xmx24m", "-Xss256k", "-XX:+UseSerialGC", *compiled(tmp_path, "Limits", jdk=jdk)]
    trace = tmp_path / "t.qtr"
    done = record_unchanged(trace, java(jdk), *flags, "Limits", limit, options=["--detail=calls"])
    assert done.returncode == 0
    verified(trace)


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_checked_jni_finds_nothing_to_say(tmp_path, jdk):
    flags = ["-Xcheck:jni", *compiled(tmp_path, "Observer", jdk=jdk)]
    record_unchanged(tmp_path / "t.qtr", java(jdk), *flags, "Observer")
