"""Programs that were built for PAPI, on the libpapi that is tacho underneath."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD

SOURCE = Path(__file__).resolve().parents[2]
FAULTS = "perf::PAGE-FAULTS"
SANITIZED = bool(os.environ.get("TACHO_SANITIZE"))
SLACK = 600 if SANITIZED else 100  # a new thread or process takes faults of its own


def file_of(library):
    return subprocess.run(["cc", f"-print-file-name={library}"], capture_output=True,
                          text=True).stdout.strip()


@pytest.fixture(scope="module")
def ours(programs):
    """The environment that swaps the library."""
    if not (BUILD / "tests/workloads/papi_answers").exists():
        pytest.skip("libpapi-dev is not installed")
    folder = programs / "stand-ins"
    folder.mkdir()
    for library in [*BUILD.glob("stand-ins/libpapi.so.*"), BUILD / "libtacho.so.0"]:
        shutil.copy(library, folder)
    runtime = {"LD_PRELOAD": file_of("libasan.so"), "ASAN_OPTIONS": "detect_leaks=0"}
    return {"LD_LIBRARY_PATH": str(folder), **(runtime if SANITIZED else {})}


def play(sh, ours, *words, **env):
    return sh.run(sh.workload("papi_answers"), *words, env={**ours, **env})


def assert_units(counts, units):
    assert len(counts) == len(units)
    for count, unit in zip(counts, units):
        assert unit * 1000 <= int(count) <= unit * (1000 + SLACK)


@pytest.mark.parametrize("scene, units", [
    ("counting", [1, 3, 2, 1, 1, 2]), ("handed_over", [2]), ("inheriting", [1, 3]),
    ("attached", [2])])
def test_counts_are_those_of_the_work(anyone, ours, scene, units):
    lines = play(anyone, ours, scene, "perf::TASK-CLOCK", FAULTS).stdout.splitlines()
    assert_units([line.split()[1] for line in lines], units)


def test_a_set_on_a_cpu_counts_its_own_thread_there(anyone, ours):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs two CPUs")
    assert_units(play(anyone, ours, "on_one_cpu", FAULTS).stdout.split(), [1])


def test_overflows_and_profiles_come_once_a_threshold(anyone, ours):
    faults, calls, samples = map(int, play(anyone, ours, "overflowing", FAULTS).stdout.split())
    assert_units([faults], [3])
    assert calls == faults // 100
    assert 29 <= samples <= 31


def test_calls_out_of_turn_get_the_codes_that_papi_gives(sh, ours):
    program = sh.workload("papi_codes")
    theirs = sh.run(program, status=None).stdout
    if "&clock_code) = 0" not in theirs:
        pytest.skip("PAPI's own library counts nothing here")
    assert sh.run(program, env=ours).stdout.splitlines() == theirs.splitlines()


def test_every_call_of_papi_is_there_and_nothing_else(sh, ours):
    def exported(library):
        return set(sh.run("nm", "-Dj", "--defined-only", library).stdout.split())

    mine = {name for name in exported(BUILD / "stand-ins/libpapi.so") if "asan" not in name}
    theirs = {name for name in exported(file_of("libpapi.so")) if "_sde_" not in name}
    assert theirs <= mine
    assert all(name.startswith("PAPIF_") for name in mine - theirs)


def test_debians_tools_run_and_are_told_why_an_event_fails(anyone, ours):
    anyone.need("papi_avail")
    assert "Of 108 possible events" in anyone.run("papi_avail", env=ours).stdout
    assert "| perf::TASK-CLOCK " in anyone.run("papi_native_avail", env=ours).stdout
    assert "L1d Cache" in anyone.run("papi_hardware_avail", env=ours).stdout
    said = anyone.run("papi_command_line", FAULTS, "perf::TASK-CLOK", "PAPI_NONE", env=ours).stdout
    assert re.search(r"PAGE-FAULTS :\s+\d+", said)
    assert "Event does not exist: no event is named 'TASK-CLOK'. Did you mean task-clock?" in said
    assert "Event does not exist: no preset is named 'PAPI_NONE'" in said


def test_what_happens_in_the_kernel_is_counted_there_or_denied(anyone, ours):
    done = anyone.run(anyone.workload("papi_answers"), "attached", "perf::CONTEXT-SWITCHES",
                      env=ours, status=0 if anyone.sees_kernel else 1)
    if anyone.sees_kernel:
        assert int(done.stdout) > 0
    else:
        assert re.search("Permission level .*perf_event_paranoid", done.stderr)


def test_regions_alone_write_papis_files(anyone, ours):
    settings = dict(PAPI_EVENTS=f" {FAULTS} ,NO_SUCH,perf::TASK-CLOCK\r\n", PMI_RANK="7",
                    PAPI_OUTPUT_DIRECTORY="new/folder")
    assert "NO_SUCH is left out" in play(anyone, ours, "regions", **settings).stderr
    written = anyone.folder / "new/folder/papi_hl_output/rank_000007.json"
    first = written.read_text()
    threads = json.loads(first)["threads"]
    outer, *inner = threads["0"]["regions"].values()
    inner += threads["1"]["regions"].values()
    assert_units([outer[FAULTS]["region_value"], outer[FAULTS]["read_1"]], [4, 1])
    assert_units([call[FAULTS] for call in inner], [1, 1, 1])
    assert [(call["name"], call["parent_region_id"]) for call in inner] == [
        ('inner "one"\xff', parent) for parent in ("0", "0", "-1")]

    for _ in range(2):
        play(anyone, ours, "regions", **settings)
    kept = [path.read_text() for path in anyone.folder.glob("new/folder/*/*.json")]
    assert len(kept) == 3 and first in kept
    anyone.need("papi_hl_output_writer")
    summary = anyone.run("/usr/bin/python3", shutil.which("papi_hl_output_writer"), "--source",
                         written.parent, "--format=json", "--type=summary").stdout
    assert '"Region count": 3' in summary


def test_regions_under_tacho_are_its_own(anyone, ours):
    program = ["env", *(f"{name}={value}" for name, value in ours.items()),
               anyone.workload("papi_answers"), "regions"]
    anyone.tacho("stat", "-e", FAULTS, "--format", "json", "-o", "out.json", *program)
    outer, inner = json.loads((anyone.folder / "out.json").read_text())["regions"]
    assert (outer["name"], outer["calls"], inner["calls"]) == ("outer", 1, 3)
    assert_units([region["events"][0]["value"] for region in (outer, inner)], [4, 3])
    anyone.tacho("record", *program)
    assert "outer" in anyone.tacho("report", "--sort", "region").stdout
    assert not (anyone.folder / "papi_hl_output").exists()


@pytest.mark.skipif(SANITIZED, reason="PAPI's tests are not run sanitized")
def test_the_quick_part_of_papis_own_tests(sh, ours):
    sh.need("gfortran", "papi_avail")
    done = sh.run("python3", "-B", SOURCE / "tests/papi/suite.py", "--quick", status=None)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("core, path", [
    ("SKL", "SKL/events/skylake_core.json"), ("SKX", "SKX/events/skylakex_core.json"),
    ("SPR", "SPR/events/sapphirerapids_core.json"),
    ("GLC", "ADL/events/alderlake_goldencove_core.json"),
    ("GRT", "ADL/events/alderlake_gracemont_core.json")])
def test_the_codes_behind_presets_are_intels(data, core, path):
    source = (SOURCE / "bindings/papi/preset_tables.c").read_text()
    cores = {}
    for name, value in re.findall(r"^    (\w+) = (.*?),", source, re.M):
        cores[name] = eval(value, {}, cores)
    events = json.loads((data / "events/intel-perfmon" / path).read_text())["Events"]
    theirs = {event["EventName"]: sum(int(event[field].split(",")[0], 0) << shift for field, shift
                                      in dict(EventCode=0, UMask=8, Invert=23,
                                              CounterMask=24).items()) for event in events}
    mine = {name: int(code, 16)
            for mask, name, code in re.findall(r'\{([^{"]+), "(\S+)", (0x\w+)\}', source)
            if eval(mask, {}, cores) & cores[core]}
    assert len(mine) > 10
    assert mine == {name: theirs.get(name) for name in mine}
