"""Libraries from Maven Central, as written by other compilers than today's javac."""

from pathlib import Path

import pytest
from project import DEFAULT_JDK
from recorder.recording import DETAILS, jars, java, link_all, objects, record, replay, verified

KOTLIN_LIBRARY = "org.jetbrains.kotlin:kotlin-stdlib:2.2.21"
COROUTINES = "org.jetbrains.kotlinx:kotlinx-coroutines-core-jvm:1.8.0"
KOTLIN = [
    "org.jetbrains.kotlin:kotlin-compiler:2.2.21",
    KOTLIN_LIBRARY,
    "org.jetbrains.kotlin:kotlin-script-runtime:2.2.21",
    "org.jetbrains.kotlin:kotlin-reflect:1.6.10",
    COROUTINES,
    "org.jetbrains:annotations:13.0",
]
SCALA_LIBRARY = "org.scala-lang:scala-library:2.13.16"
CLOJURE = "org.clojure:clojure:1.12.0"
WITH_SUBROUTINES = ["ant:ant:1.6.5", "xalan:xalan:2.7.0", "xerces:xercesImpl:2.6.2"]
# Their verification must not load the optional dependencies that are missing here.
WITHOUT_STACK_MAPS = ["org.springframework:spring:2.5.6", "jasperreports:jasperreports:3.5.3"]

# The jars that go on one class path, and how many of their classes link at least.
LIBRARIES = {
    "kotlin": (KOTLIN, 29_000),
    "scala": (
        [
            "org.scala-lang:scala-compiler:2.13.16",
            "org.scala-lang:scala-reflect:2.13.16",
            "org.scala-lang:scala3-compiler_3:3.3.6",
            "org.scala-lang:scala3-library_3:3.3.6",
            SCALA_LIBRARY,
        ],
        12_000,
    ),
    "dynamic": (
        [
            "org.apache.groovy:groovy:4.0.27",
            CLOJURE,
            "org.python:jython-standalone:2.7.4",
            "org.jruby:jruby-complete:9.4.8.0",
        ],
        34_000,
    ),
    "java": (
        [
            "org.aspectj:aspectjtools:1.9.22",  # Compiled by ecj.
            "com.hazelcast:hazelcast:5.3.8",
            "it.unimi.dsi:fastutil:8.5.15",
            "org.bouncycastle:bcprov-jdk18on:1.78.1",
            *WITH_SUBROUTINES,
        ],
        32_000,
    ),
    "old": (
        [
            *WITHOUT_STACK_MAPS,
            "org.hibernate:hibernate:3.2.7.ga",
            "axis:axis:1.4",
            "tomcat:catalina:5.5.23",
        ],
        4_000,
    ),
}


def test_small_libraries_link(tmp_path):
    small = jars(KOTLIN_LIBRARY, COROUTINES, SCALA_LIBRARY, *WITH_SUBROUTINES, *WITHOUT_STACK_MAPS)
    assert link_all(tmp_path, DEFAULT_JDK, "uses", *small) > 10_000


@pytest.mark.long
@pytest.mark.parametrize("detail", DETAILS)
@pytest.mark.parametrize("name", LIBRARIES)
def test_large_libraries_link(tmp_path, name, detail):
    artifacts, least = LIBRARIES[name]
    assert link_all(tmp_path, DEFAULT_JDK, detail, *jars(*artifacts)) > least


@pytest.mark.long
def test_kotlinc_compiles_a_program_that_is_recorded_too(tmp_path):
    trace, classes = tmp_path / "t.qtr", tmp_path / "classes"
    [library] = jars(KOTLIN_LIBRARY)
    compiler = [
        "-cp",
        ":".join(map(str, jars(*KOTLIN))),
        "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler",
    ]
    source = Path(__file__).with_name("programs") / "Route.kt"
    options = ["-no-stdlib", "-no-reflect", "-cp", library, "-d", classes]
    done = record(trace, java(), *compiler, *options, source)
    assert done.returncode == 0, done.stderr
    assert replay("gaps", trace) == []
    verified(trace)

    done = record(trace, java(), "-cp", f"{classes}:{library}", "RouteKt")
    assert (done.stdout, done.stderr) == ("[stop 1, stop 2] kept\n", "")
    names = objects(trace, "--site=RouteKt.<clinit>*", "--type=java.lang.StringBuilder")
    assert [row["fate"] for row in names] == ["outlived"]
    verified(trace)
