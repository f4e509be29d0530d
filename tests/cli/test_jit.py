"""Generated code, whose names belong to a time."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest
from record_tools import perf, record, stacks, start_record, under, wait_for_samples

SOURCES = Path(__file__).resolve().parents[1] / "workloads/jit"
NAMES = ["first", "second", "third"]
FIRST, SECOND = r"\bfirst\d", r"\bsecond\d"  # the functions of phases.js


def remove_files(shell, pid):
    """So that only the recording has the names."""
    Path(f"/tmp/perf-{int(pid)}.map").unlink(missing_ok=True)
    (shell.folder / f"jit-{int(pid)}.dump").unlink(missing_ok=True)


def record_jit(shell, *words, **more):
    remove_files(shell, shell.tacho("record", "-e", "cpu-clock", *words, **more).stdout)


def phases(shell, how, names=NAMES):
    return [shell.workload("jit_phases"), how, 100, *names]


def assert_in_turn(shell, *options, **more):
    """Each name has its share of the samples, and they come one after another."""
    text = shell.tacho("script", "-F", "ip,sym", *options, **more).stdout
    callers = re.findall(r" spin\n\s+(\w+) (\w+)", text)
    names = [name for _, name in callers]
    assert names == sorted(names, key=NAMES.index)
    assert all(abs(names.count(name) / len(names) - 1 / 3) < 0.08 for name in NAMES), names
    assert len({address for address, _ in callers}) == 1


@pytest.mark.parametrize("how", ["map", "exec", "dump", "late-dump"])
def test_a_reused_address_renames_no_earlier_sample(anyone, how):
    record_jit(anyone, *phases(anyone, how))
    assert_in_turn(anyone)


def test_a_pipe_has_the_names_in_time(sh):
    done = sh.run("sh", "-c", 'tacho record -e cpu-clock -o - "$@" >piped', "sh", "sh", "-c",
                  'exec "$@" >pid', "sh", *phases(sh, "map"))
    remove_files(sh, (sh.folder / "pid").read_text())
    counts = sh.run("sh", "-c", "cat piped | tacho report -i - --format folded").stdout
    for name in NAMES:
        assert re.search(rf";{name};spin \d\d", counts), done.stderr


def test_a_dump_gives_lines_and_the_way_to_the_caller(anyone):
    record_jit(anyone, *phases(anyone, "dump"))
    counts = stacks(anyone)
    assert sum(under(counts, "main", name, "spin") for name in NAMES) == under(counts, "spin") > 0
    text = anyone.tacho("script", "-F", "ip,sym,srcline").stdout
    assert set(re.findall(r" spin\n.*\n\s+\w+ (\w+)\n\s+(\S+)", text)) == {
        ("first", "source.toy:11"), ("second", "source.toy:21"), ("third", "source.toy:31")}


def test_code_that_a_dump_moves_keeps_its_name_and_rules(sh):
    record_jit(sh, *phases(sh, "move"))
    counts = stacks(sh)
    assert under(counts, "main", "first", "spin") == under(counts, "spin") > 0


def test_perfs_recording_needs_no_injection(sh):
    perf(sh, "record", "-o", "perf.data", "-k", "mono", "-e", "cpu-clock", "-F", "999",
         "--call-graph", "dwarf", *phases(sh, "late-dump"))
    assert_in_turn(sh)
    counts = stacks(sh)
    assert under(counts, "main", "second", "spin") > 0.25 * under(counts, "spin")


def test_perf_opens_a_recording_that_has_generated_code(sh):
    record_jit(sh, *phases(sh, "dump"))
    assert "spin" in perf(sh, "script", "-F", "ip,sym")


@pytest.mark.parametrize("spelling, typed", [
    ("JS:*{} /app/grid.js:1:2", "{}"), ("long app.Grid.{}(int, java.lang.String)", "Grid.{}"),
    ("py::Grid.{}:/app/grid.py", "{}"), ("Lapp/Grid;::{}", "{}")])
def test_functions_go_by_their_short_names(sh, spelling, typed):
    command = phases(sh, "map", [spelling.format(name) for name in NAMES])
    record_jit(sh, "--function", typed.format("second"), *command)
    text = sh.tacho("script", "-F", "ip,sym").stdout
    assert text.count("second") > 50 and "first" not in text and "third" not in text
    callers = sh.tacho("report", "--callers", typed.format("second"))
    assert "main" in callers.stdout and "fits" not in callers.stderr


def test_a_function_that_is_named_too_late_gets_that_cause(sh):
    sh.need("node")
    done = sh.tacho("record", "-e", "cpu-clock", "--function", "not_named", "node", "-e",
                    "for (let i = 0; i < 1e9; i++);", status=125)
    assert "generated code had no names yet" in " ".join(done.stderr.split())


@pytest.mark.parametrize("how", ["map", "dump"])
def test_windows_that_are_read_together_keep_each_name_to_its_time(sh, how):
    record_jit(sh, "--switch-output=70ms", *phases(sh, how))
    counts = stacks(sh, *sh.folder.glob("perf.data.*"))
    assert [under(counts, name, "spin") / under(counts, "spin") for name in NAMES] == \
        pytest.approx([1 / 3] * 3, abs=0.08)


def percent_in(shell, pattern, *options):
    rows = json.loads(shell.tacho("report", "--format", "json", *options).stdout)["rows"]
    return sum(row["self_percent"] for row in rows if re.search(pattern, row["symbol"] or ""))


def remedies(shell):
    """What a report puts in backquotes."""
    said = " ".join(shell.tacho("report").stderr.split())
    return [remedy.split() for remedy in re.findall(r"`([^`]+)`", said)]


def script(shell):
    shell.need("node")
    return shutil.copy(SOURCES / "phases.js", shell.folder)


@pytest.mark.parametrize("flags", ["--perf-basic-prof", "--perf-prof --perf-prof-unwinding-info"])
def test_nodes_phases_have_equal_shares(sh, flags):
    record_jit(sh, "node", "--expose-gc", *flags.split(), script(sh))
    first, second = percent_in(sh, FIRST), percent_in(sh, SECOND)
    assert first > 15 and abs(first - second) < 8
    in_turn = re.findall(r"\b(first|second)\d", sh.tacho("script", "-G", "-F", "ip,sym").stdout)
    assert in_turn == sorted(in_turn) and in_turn[0] != in_turn[-1]
    addresses = sh.tacho("report", "--sort", "addr").stdout
    assert "0x7" in addresses and not re.search(r"0x4\w{15}", addresses)
    counts = stacks(sh)
    assert under(counts, "[truncated]") < 0.05 * counts.total()
    if "--perf-prof" in flags:
        shown = sh.tacho("report", "--source", "steady")
        assert re.search(r"\d\.\d+%.*the line in steady", shown.stdout), shown.stdout
        assert "fits" not in shown.stderr


def test_the_remedy_for_node_works(sh):
    record(sh, "node", script(sh))
    [flags] = remedies(sh)
    record_jit(sh, "node", *flags, "phases.js")
    assert percent_in(sh, FIRST) > 15 and not remedies(sh)
    record_jit(sh, "node", "phases.js", env={"NODE_OPTIONS": " ".join(flags)})
    assert percent_in(sh, FIRST) > 15


def test_the_remedies_for_a_jvm_work(sh):
    sh.need("java", "javac", "jcmd")
    sh.run("javac", "-d", ".", SOURCES / "Grid.java")
    with sh.start("java", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Grid::solve",
                  "Grid") as jvm:
        pid = jvm.stdout.readline().strip()
        with start_record(sh, "-p", pid) as recorder:
            jvm.stdin.write("\n\n")
            jvm.stdin.flush()
            wait_for_samples(sh)
            recorder.send_signal(signal.SIGINT)
            recorder.communicate(timeout=60)
        command, flags = remedies(sh)
        sh.run(*command)
        named = percent_in(sh, "Grid.solve")
        remove_files(sh, pid)
    assert named > 50

    record_jit(sh, "java", *flags, "Grid", input="")
    counts = stacks(sh)
    assert percent_in(sh, " Grid.") > 30 and under(counts, "[truncated]") < 0.1 * counts.total()
    assert "solve" in sh.tacho("report", "--callers", "solve").stdout
