"""The Fortran module and the Python package, and OpenMP in C and Fortran."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from conftest import BUILD

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SLEEPING = {"OMP_WAIT_POLICY": "passive"}

unsanitized = pytest.mark.skipif(bool(os.environ.get("TACHO_SANITIZE")),
                                 reason="a sanitized library is not for installing")


def regions_of(sh, *command, env=None):
    done = sh.tacho("stat", "--format", "json", "-o", "out.json", "-e", "page-faults", *command,
                    env=env)
    document = json.loads((sh.folder / "out.json").read_text())
    return {region["name"]: region for region in document["regions"]}, done.stdout


def faults(region):
    return region["events"][0]["value"]


def built(sh, name):
    if not (BUILD / "tests/workloads" / name).exists():
        pytest.skip("gcc or gfortran is not installed")
    return sh.workload(name)


@pytest.mark.alone
@pytest.mark.parametrize("name", ["scaling", "scaling_fortran"])
def test_an_openmp_region_that_scales_is_better(sh, name):
    one, four = (f"OMP_NUM_THREADS={n} {built(sh, name)}" for n in (1, 4))
    compared = sh.tacho("compare", "--format", "json", "-r", 6, "-w", 0, one, four, env=SLEEPING)
    rows = {row["name"]: row for row in json.loads(compared.stdout)["commands"][1]["metrics"]}
    assert rows["solve:wall-time"]["change"]["verdict"] == "better"
    assert rows["solve:wall-time"]["change"]["ratio"] == pytest.approx(0.25, abs=0.08)
    solve = regions_of(sh, built(sh, name), env={"OMP_NUM_THREADS": "4", **SLEEPING})[0]["solve"]
    assert solve["threads"] == 4 and faults(solve) == pytest.approx(4000, abs=20)
    assert solve["metrics"][0]["value"] == pytest.approx(faults(solve) / solve["elapsed_ns"] * 1e9)


def test_fortran_has_regions_the_gate_and_counters(anyone):
    regions, printed = regions_of(anyone, built(anyone, "scaling_fortran"),
                                  env={"OMP_NUM_THREADS": "4", **SLEEPING})
    assert list(regions) == ["solve", "loop"] and regions["loop"]["scope"] == "process"
    assert faults(regions["loop"]) == pytest.approx(4000, abs=20)
    counted, closed, *message = printed.splitlines()
    assert [int(word) for word in counted.split()] == [0, 1, 1, pytest.approx(4000, abs=5)]
    assert closed.split() == ["-9", "0"]
    assert "page-fault" in message[0] and "page-faults" in message[-1]


@pytest.fixture(scope="module")
def prefix(programs):
    """Where any user can read it."""
    subprocess.run(["cmake", "--install", BUILD, "--prefix", programs / "installed"], check=True,
                   capture_output=True)
    yield programs / "installed"
    shutil.rmtree(programs / "installed")


@unsanitized
@pytest.mark.parametrize("way", ["pkg-config", "source", "cmake"])
def test_the_installed_module_builds_the_example(sh, prefix, way):
    sh.need("gfortran")
    libdir = next(prefix.rglob("libtacho.so")).parent
    env = {"PKG_CONFIG_PATH": str(libdir / "pkgconfig"), "LD_LIBRARY_PATH": str(libdir)}
    (sh.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(heat Fortran)
        find_package(tacho 0.1 REQUIRED)
        add_executable(heat {EXAMPLES}/heat.f90)
        target_link_libraries(heat tacho::fortran)""")
    sh.run("sh", "-c", {
        "pkg-config": f"gfortran -o heat {EXAMPLES}/heat.f90 "
                      "$(pkg-config --cflags --libs tacho-fortran)",
        "source": f"gfortran -o heat {prefix}/share/tacho/tacho.f90 {EXAMPLES}/heat.f90 "
                  "$(pkg-config --libs tacho)",
        "cmake": f"cmake -DCMAKE_PREFIX_PATH={prefix} . && cmake --build ."}[way], env=env)
    regions, _ = regions_of(sh, "./heat", env=env)
    assert {name: region["calls"] for name, region in regions.items()} == {"set up": 1, "sweep": 20}


PRELUDE = """
import mmap, threading, tacho

def touch(pages):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for page in range(pages):
        memory[page * mmap.PAGESIZE] = 1

def fails(kind, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind as error:
        return error
    raise SystemExit(f"{function} did not fail")

touch(1)
"""


@pytest.fixture
def python(prefix):
    package = next(prefix.rglob("py.typed")).parent
    return lambda text: ["env", f"PYTHONPATH={package.parent}", sys.executable, "-B", "-c",
                         PRELUDE + textwrap.dedent(text)]


@unsanitized
def test_python_has_regions_and_the_gate(anyone, python):
    regions, _ = regions_of(anyone, *python("""
        @tacho.region
        def bare(pages):
            "Its own words."
            touch(pages)
            return 1 // (pages - 100)

        @tacho.region("na\\u00efve", process=True)
        def team():
            threads = [threading.Thread(target=touch, args=[1000]) for _ in range(4)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]

        with tacho.region("outer"):
            touch(500)
            assert bare(101) == 1 and bare.__doc__ == "Its own words."
            fails(ZeroDivisionError, bare, 100)
        team()
        tacho.disable()
        bare(1000)
        tacho.enable()
        tacho.snapshot()

        async def later(): pass
        fails(TypeError, tacho.region, later)
        fails(TypeError, tacho.region().__enter__)
        fails(ValueError, tacho.region, "a\\0b")"""))
    assert {name: (region["calls"], faults(region)) for name, region in regions.items()} == {
        "outer": (1, pytest.approx(701, abs=20)), "bare": (2, pytest.approx(201, abs=10)),
        "naïve": (1, pytest.approx(4050, abs=50))}


@unsanitized
def test_python_has_counters(anyone, python):
    anyone.run(*python("""
        with tacho.Counters("page-faults,task-clock,r1234567") as counters:
            touch(1000)
        touch(1000)
        faults, clock, _ = counters.read().values()
        assert 1000 <= faults.value < 1020 and faults.status == "counted", faults
        assert clock.unit == "ns" and clock.value > 0 and not clock.failure
        assert all((reading.value is None) == bool(reading.failure)
                   for reading in counters.read().values())
        counters.reset()
        assert not counters.read()["page-faults"].value
        counters.close()
        fails(ValueError, counters.read)
        assert "page-faults" in fails(tacho.Error, tacho.Counters, "page-fault").remedy
        fails(ValueError, tacho.Counters, "page-faults", thread=0, cpu=0)
        fails(ValueError, tacho.Counters, "page-faults", thread=2**32)"""))


@unsanitized
def test_python_measures_itself(sh, python):
    sh.run(*python("with tacho.region('solve'): touch(300)"), env={"TACHO_EVENTS": "page-faults"})
    [region] = json.loads((sh.folder / "tacho.json").read_text())["regions"]
    assert faults(region) == pytest.approx(300, abs=10)


@unsanitized
def test_the_python_example_runs(sh):
    regions, printed = regions_of(sh, sys.executable, "-B", EXAMPLES / "words.py",
                                  env={"PYTHONPATH": str(BUILD / "python")})
    assert list(regions) == ["count", "sort"] and printed.startswith("task-clock ")
