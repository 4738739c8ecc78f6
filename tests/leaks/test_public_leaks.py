"""Leaks that were reported in libraries, each in a version that has it and one that does not."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from benchmark.environment import maven_jar
from project import DEFAULT_JDK, ask, output_of
from recorder.recording import java, record

DRIVERS = Path(__file__).with_name("drivers")
STREAMS = "org.reactivestreams:reactive-streams:1.0.3"


@dataclass
class Case:
    report: str  # On github.com.
    artifacts: list[str]  # Those without a version take the two below.
    leaking: str
    fixed: str
    holder: str  # A regular expression.


CASES = {
    "JsoupQuery": Case(
        "jhy/jsoup/issues/2277", ["org.jsoup:jsoup"], "1.18.3", "1.19.1", r"threadMemo\.get\(\)"
    ),
    "NettyPools": Case(
        "netty/netty/pull/9760",
        [f"io.netty:netty-{part}" for part in ("transport", "common", "buffer", "resolver")],
        "4.1.43.Final",
        "4.1.44.Final",
        r"AttributeKey\.pool\.constants",
    ),
    "ReactorSignal": Case(
        "reactor/reactor-core/issues/3001",
        ["io.projectreactor:reactor-core", STREAMS],
        "3.4.16",
        "3.4.17",
        r"SHUTDOWN\.sink\.subscribers",
    ),
    "ReactorReplay": Case(
        "reactor/reactor-core/issues/2994",
        ["io.projectreactor:reactor-core", STREAMS],
        "3.4.16",
        "3.4.17",
        r"NEWS\..*buffer",
    ),
    "RxRepeat": Case(
        "ReactiveX/RxJava/issues/4782",
        ["io.reactivex.rxjava2:rxjava", STREAMS],
        "2.0.0",
        "2.0.1",
        r"RELOADS\.subscribers",
    ),
    "RxReplay": Case(
        "ReactiveX/RxJava/pull/6371",
        ["io.reactivex.rxjava2:rxjava", STREAMS],
        "2.2.5",
        "2.2.6",
        r"RxReplay\.first\.index",
    ),
    "MicrometerMeters": Case(
        "micrometer-metrics/micrometer/issues/2354",
        ["io.micrometer:micrometer-core"],
        "1.6.1",
        "1.6.3",
        r"meterMap",
    ),
    "GuavaCompute": Case(
        "google/guava/issues/7975",
        ["com.google.guava:guava", "com.google.guava:failureaccess:1.0.3"],
        "33.4.8-jre",
        "33.5.0-jre",
        r"USERS\..*table",
    ),
    "JsonPathQueries": Case(
        "json-path/JsonPath/issues/94",
        [
            "com.jayway.jsonpath:json-path",
            "net.minidev:json-smart:2.2",
            "net.minidev:accessors-smart:1.1",
            "org.ow2.asm:asm:5.0.3",
            "org.slf4j:slf4j-api:1.7.36",
        ],
        "2.0.0",
        "2.1.0",
        r"PathCompiler\.cache",
    ),
    "H2Lobs": Case(
        "h2database/h2database/issues/3652",
        ["com.h2database:h2"],
        "2.1.214",
        "2.2.220",
        r"StreamStore\.map",
    ),
}


def leaks_of(driver, version, folder):
    coordinates = [[*artifact.split(":"), version][:3] for artifact in CASES[driver].artifacts]
    class_path = ":".join(map(str, [folder, *(maven_jar(*each) for each in coordinates)]))
    source = DRIVERS / f"{driver}.java"
    output_of(DEFAULT_JDK / "bin/javac", "-g", "-cp", class_path, "-d", folder, source)
    done = record(folder / "t.qtr", java(), "-cp", class_path, driver)
    assert done.returncode == 0, done.stderr
    return ask("leaks", folder / "t.qtr")


@pytest.mark.long
@pytest.mark.parametrize("driver", CASES)
def test_the_leaking_version_has_its_holder_first(driver, tmp_path):
    first = leaks_of(driver, CASES[driver].leaking, tmp_path)[0]
    assert re.search(CASES[driver].holder, first["holder"]), first
    method, number = first["line"].split(":")
    assert method.startswith(f"{driver}.")
    source = (DRIVERS / f"{driver}.java").read_text().splitlines()
    assert source[int(number) - 1].endswith("// feeds"), first


@pytest.mark.long
@pytest.mark.parametrize("driver", CASES)
def test_the_fixed_version_has_no_row(driver, tmp_path):
    assert leaks_of(driver, CASES[driver].fixed, tmp_path) == []
