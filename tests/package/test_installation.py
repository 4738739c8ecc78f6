"""The C++ library as others use it: installed, or as a subdirectory."""

import os
import shlex
from pathlib import Path

import pytest
from project import BUILD, DEFAULT_JDK, ROOT, output_of

EXAMPLES = ROOT / "examples/cpp"
JOBS = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count())
CONDA_FORGE = os.environ.get("QTRTRACE_CONDA_FORGE")


def build(source, folder, *options, launcher=()):
    output_of(*launcher, "cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
    output_of(*launcher, "cmake", "--build", folder, "--parallel", JOBS, timeout=3600)
    return folder


def assert_examples_work(programs, scratch):
    trace = scratch / "toy.qtr"
    output_of(programs / "write_trace", trace)
    counts = dict(map(str.split, output_of(programs / "count_events", trace).splitlines()))
    assert counts == {"birth": "1000", "root": "1", "field_store": "99", "release": "999"}
    assert output_of(programs / "young_deaths", trace) == "type,born,died_young\nNode,1000,900\n"


def assert_programs_work(programs, scratch, jdk=DEFAULT_JDK):
    trace = scratch / "java.qtr"
    output_of(programs / "qtr-record", "-o", trace, jdk / "bin/java", "-version")
    assert "java.lang.String," in output_of(programs / "qtr-replay", "types", trace, "--format=csv")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards."""
    folder = tmp_path_factory.mktemp("installation")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_installed_files_stand_alone(prefix, tmp_path):
    assert (prefix / "include/qtrtrace/schema/trace.capnp").is_file()
    library = next(prefix.rglob("libqtrtrace.so"))
    assert library.with_name("qtrtrace.jar").is_file()
    assert "soname: [libqtrtrace.so." in output_of("readelf", "--dynamic", library)
    assert str(prefix) in output_of("ldd", prefix / "bin/qtr-replay")
    assert_programs_work(prefix / "bin", tmp_path)


def test_examples_build_with_find_package(prefix, tmp_path):
    programs = build(EXAMPLES, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_examples_work(programs, tmp_path)


def test_every_header_compiles_with_pkg_config(prefix, tmp_path):
    package = next(prefix.rglob("qtrtrace.pc"))
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", package))
    headers = [f"-include{header}" for header in sorted(prefix.glob("include/qtrtrace/*.h"))]
    program = tmp_path / "write_trace"
    output_of("c++", "-std=c++20", *headers, EXAMPLES / "write_trace.cc", "-o", program, *flags)
    environment = os.environ | {"LD_LIBRARY_PATH": str(package.parents[1])}
    output_of(program, tmp_path / "toy.qtr", env=environment)
    assert (tmp_path / "toy.qtr").is_file()


@pytest.mark.long
def test_as_a_subdirectory_on_current_libraries(tmp_path):
    """One build shows both, since each takes minutes."""
    if not CONDA_FORGE:
        pytest.skip("needs micromamba, with which tools/check --long fetches the libraries")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user LANGUAGES CXX)
        add_subdirectory("{ROOT}" qtrtrace)
        add_subdirectory("{EXAMPLES}" examples)
    """)
    # conda-forge lacks protozero, and its compiler must not see the system's other headers.
    (tmp_path / "include").mkdir()
    (tmp_path / "include/protozero").symlink_to("/usr/include/protozero")
    options = [f"-DCMAKE_PREFIX_PATH={CONDA_FORGE};{tmp_path}", "-DCMAKE_UNITY_BUILD=ON"]
    launcher = ["micromamba", "run", "--prefix", CONDA_FORGE]
    folder = build(tmp_path, tmp_path / "build", *options, launcher=launcher)

    linked = output_of("ldd", folder / "qtrtrace/lib/libqtrtrace.so").splitlines()
    libraries = [line.split()[2] for line in linked if "capnp" in line or "absl" in line]
    assert libraries
    assert all(Path(library).is_relative_to(CONDA_FORGE) for library in libraries)
    assert_examples_work(folder / "examples", tmp_path)
    # A JVM loads its own libstdc++ first, and the system's is too old for this agent.
    assert_programs_work(folder / "qtrtrace/bin", tmp_path, Path(CONDA_FORGE))
