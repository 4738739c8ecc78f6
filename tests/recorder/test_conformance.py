"""The conformance cases on each JDK, at each level of detail and under each collector."""

import pytest
from project import BIN, ROOT, output_of, run
from recording import DETAILS, java, jdks, release

CHECK = ROOT / "tests/conformance/check"
CONFIGURATIONS = [
    "-XX:+UseSerialGC",
    "-XX:+UseParallelGC",
    "-XX:+UseG1GC",
    "-XX:+UseConcMarkSweepGC",
    "-XX:+UseZGC",
    "-XX:+UseZGC -XX:+ZGenerational",
    "-XX:+UseShenandoahGC",
    "-XX:-UseCompressedOops -Xverify:all -XX:+UseStringDeduplication",
    "-XX:+UseCompactObjectHeaders",
]


def check(jdk, detail, *flags):
    output = output_of(CHECK, "--bin", BIN, "--jdk", jdk, "--detail", detail, "--", *flags)
    assert output.endswith(" passed, 0 failed\n")


@pytest.mark.parametrize("jdk", jdks())
def test_each_jdk(jdk):
    # Between them, the JDKs cover the levels. The next test has every pair.
    check(jdk, {8: "calls", 21: "uses"}.get(release(jdk), "lifetimes"))


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
@pytest.mark.parametrize("jdk", jdks())
def test_each_collector(jdk, configuration):
    flags = ["-XX:+UnlockExperimentalVMOptions", *configuration.split()]
    started = run(java(jdk), *flags, "-version")
    if started.returncode != 0 or "Ignoring option" in started.stderr:
        pytest.skip("this JDK lacks the option")
    # Every JDK has the first three collectors, so each meets every level of detail.
    check(jdk, DETAILS[CONFIGURATIONS.index(configuration) % 3], "-Xmn8m", *flags)


@pytest.mark.parametrize("jdk", jdks(quick=[8, 25]))
def test_after_a_late_start(jdk):
    assert output_of(CHECK, "--bin", BIN, "--jdk", jdk, "--late").endswith(" passed, 0 failed\n")


@pytest.mark.long
@pytest.mark.parametrize("jdk", jdks())
def test_the_jvm_agrees_with_the_cases(jdk):
    assert output_of(CHECK, "--jdk", jdk, "--ask-jvm").endswith(" passed, 0 failed\n")
