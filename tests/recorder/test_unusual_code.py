"""Class files that javac does not write, and code that other agents add."""

import runpy
import zipfile

import pytest
from project import BIN, DEFAULT_JDK, ROOT, output_of, run
from recording import AGENT, ASM, compiled, java, jdks, objects, record, replay, verified

CONFORMANCE = ROOT / "tests/conformance"
BYTECODE = ROOT / "tests/bytecode/programs"
JACOCO = [f"/usr/share/java/org.jacoco.{part}.jar" for part in ("agent.rt", "core")]


def unusual(tmp_path, jdk):
    output_of(jdk / "bin/javac", "-d", tmp_path, *CONFORMANCE.glob("harness/*.java"))
    output_of(
        java(jdk),
        *compiled(tmp_path, "WriteUnusual", jdk=jdk, jars=[ASM]),
        "WriteUnusual",
        tmp_path,
    )
    return compiled(tmp_path, "Unusual", jdk=jdk)


def assert_cases_pass(trace, ran):
    rows = output_of(
        BIN / "qtr-replay", "objects", trace, "--type=conformance.Harness$*", "--format=csv"
    )
    verdicts = runpy.run_path(str(CONFORMANCE / "check"))["verdicts"](ran, rows)
    assert {name: fault for name, fault in verdicts.items() if fault} == {}


def agent_jar(path, agent_class):
    with zipfile.ZipFile(path, "w") as jar:
        manifest = f"Premain-Class: {agent_class}\nCan-Retransform-Classes: true\n"
        jar.writestr("META-INF/MANIFEST.MF", manifest)
    return path


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_subroutines_and_long_methods(tmp_path, jdk):
    trace = tmp_path / "t.qtr"
    done = record(trace, java(jdk), *unusual(tmp_path, jdk), "conformance.Harness", 2, "Unusual")
    assert (done.returncode, done.stderr) == (0, "")
    assert_cases_pass(trace, done.stdout)
    verified(trace)
    assert replay("gaps", trace) == []


@pytest.mark.parametrize("jdk", jdks(since=17, quick=[21]))
def test_unborn_objects_that_javac_parks_in_locals(tmp_path, jdk):
    trace = tmp_path / "t.qtr"
    output_of(jdk / "bin/javac", "-d", tmp_path, *CONFORMANCE.glob("harness/*.java"))
    flags = compiled(tmp_path, BYTECODE / "Parked", jdk=jdk)
    done = record(trace, java(jdk), *flags, "conformance.Harness", 2, "Parked")
    assert (done.returncode, done.stderr) == (0, "")
    assert_cases_pass(trace, done.stdout)
    verified(trace)


@pytest.mark.parametrize("jdk", jdks(quick=[8, 25]))
def test_an_old_class_stores_to_one_of_two_classes_of_a_name(tmp_path, jdk):
    trace = tmp_path / "t.qtr"
    flags = ["-Xcheck:jni", *compiled(tmp_path, BYTECODE / "Namesakes", jdk=jdk)]
    done = record(trace, java(jdk), *flags, "Namesakes")
    assert (done.stdout, done.stderr) == ("true false false\n", "")
    assert [row["fate"] for row in objects(trace, "--site=Namesakes$Plugin.*")] == ["outlived"]
    verified(trace)


def test_a_method_without_room_for_probes_is_named(tmp_path):
    trace = tmp_path / "t.qtr"
    assert record(trace, java(), *unusual(tmp_path, DEFAULT_JDK), "Unusual").returncode == 0
    assert [gap["subject"] for gap in replay("gaps", trace)] == ["Huge.tooLong"]
    assert "Huge.tooLong" in run(BIN / "qtr-replay", "sites", trace).stderr


@pytest.mark.parametrize("recorder_first", [True, False])
def test_beside_jacoco(tmp_path, recorder_first):
    trace, coverage = tmp_path / "t.qtr", tmp_path / "jacoco.exec"
    cases = [CONFORMANCE / f"cases/{name}.java" for name in ("Heap", "Stack", "Frames")]
    output_of("javac", "--release=8", "-d", tmp_path, *CONFORMANCE.glob("harness/*.java"), *cases)
    jacoco = agent_jar(tmp_path / "agent.jar", "org.jacoco.agent.rt.internal.PreMain")
    agents = [
        f"-agentpath:{AGENT}=file={trace}",
        f"-javaagent:{jacoco}=destfile={coverage},includes=conformance.*",
    ]
    class_path = ":".join([str(tmp_path), *JACOCO, "/usr/share/java/asm-all.jar"])
    names = [f"conformance.{case.stem}" for case in cases]
    ran = output_of(
        java(),
        *agents[:: 1 if recorder_first else -1],
        "-cp",
        class_path,
        "conformance.Harness",
        2,
        *names,
    )
    assert b"conformance/Heap" in coverage.read_bytes()
    assert_cases_pass(trace, ran)
    verified(trace)


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_code_added_by_retransformation_is_recorded(tmp_path, jdk):
    trace = tmp_path / "t.qtr"
    output_of(
        "javac",
        "--release=8",
        "-cp",
        ASM,
        "-d",
        tmp_path,
        ROOT / "tests/recorder/programs/LateAgent.java",
    )
    agent = f"-javaagent:{agent_jar(tmp_path / 'agent.jar', 'LateAgent')}"
    done = record(trace, java(jdk), agent, "-cp", f"{tmp_path}:{ASM}", "LateAgent")
    assert (done.stdout, done.stderr) == ("true\n", "")
    assert [row["death"] for row in objects(trace, "--type=LateAgent$Kept")] == [""]
    verified(trace)


@pytest.mark.parametrize("jdk", jdks(since=11, quick=[17]))
def test_beside_flight_recorder(tmp_path, jdk):
    trace, flight = tmp_path / "t.qtr", tmp_path / "t.jfr"
    flags = [f"-XX:StartFlightRecording=filename={flight}", *compiled(tmp_path, "Steady", jdk=jdk)]
    assert record(trace, java(jdk), *flags, "Steady").returncode == 0
    assert "jdk.JVMInformation" in output_of(jdk / "bin/jfr", "summary", flight)
    verified(trace)
