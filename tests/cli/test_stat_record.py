"""stat record and stat report, with each other and with perf's."""

import json
import os
import re
import signal

import pytest

EVENTS = ["-e", "page-faults,task-clock"]
UNITS = [["-A"], ["--per-core"], ["--per-die"], ["--per-socket"], ["--per-node"]]


def document(shell, *words):
    return json.loads(shell.tacho("stat", "--format", "json", *words).stderr)


def counts(shell, tool, *words, **more):
    """Each line's value, by its time, part, unit and event. perf rounds its clocks."""
    text = shell.run(tool, "stat", "-x,", *words, env={"LC_ALL": "C"}, **more).stderr
    found = re.findall(r"^ *(.*,)?([\d.]+),(\w*,(?:page-faults|task-clock))(?::u)?,", text, re.M)
    assert found, text
    return {where + event: float(value) for where, value, event in found}


@pytest.mark.parametrize("options", [[], ["-I", "20"], ["--per-thread"],
                                     ["--metric", "twice=2*page\\-faults"]])
def test_the_report_is_what_was_printed(anyone, options):
    printed = document(anyone, "record", *EVENTS, *options, "sh", "-c", "ls; sleep 0.05")
    assert document(anyone, "report") == printed
    assert printed["events"][0]["value"] > 100


def test_regions_and_notes_are_kept(anyone):
    printed = anyone.tacho("stat", "record", anyone.workload("report_regions"), "tail").stderr
    again = anyone.tacho("stat", "report").stderr
    assert again.splitlines()[2:] == printed.splitlines()[2:]
    assert document(anyone, "report")["regions"]


@pytest.mark.parametrize("recorder", ["tacho", "perf"])
@pytest.mark.parametrize("options", [[], ["-I", "60000"]])
def test_each_reads_the_others_counts(anyone, recorder, options):
    anyone.need("perf")
    # With -I, perf prints nothing for a command that has ended before it first looks.
    command = ["sleep", "0.5"] if options else ["ls"]
    printed = counts(anyone, recorder, "record", "-o", "perf.data", *EVENTS, *options, *command)
    for tool in "tacho", "perf":
        assert counts(anyone, tool, "report", "-i", "perf.data") == pytest.approx(printed, abs=0.01)


@pytest.mark.parametrize("recorder", ["tacho", "perf"])
def test_cpus_are_grouped_anew_as_by_perf(root, recorder):
    root.need("perf")
    printed = counts(root, recorder, "record", "-o", "perf.data", "-aA", "-I", 20,
                     "-e", "page-faults", "sleep", 0.05)
    assert counts(root, "tacho", "report") == printed
    for unit in UNITS:
        ours, theirs = (counts(root, tool, "report", "-i", "perf.data", *unit)
                        for tool in ("tacho", "perf"))
        assert ours == theirs


def test_perf_reads_the_count_of_a_tracepoint(tracer):
    tracer.need("perf")
    tracer.tacho("stat", "record", "-e", "syscalls:sys_enter_write",
                 "dd", "if=/dev/zero", "of=/dev/null", "count=7", "status=none")
    text = tracer.run("perf", "stat", "-x,", "report", "-i", "perf.data").stderr
    assert re.search("^7,,syscalls:sys_enter_write,", text, re.M)


def test_the_cpus_of_a_total_add_up_to_it(root):
    [total] = document(root, "record", "-a", "-e", "page-faults", "ls")["events"]
    parts = document(root, "report", "-A")["parts"]
    assert len(parts) == os.sysconf("SC_NPROCESSORS_ONLN")
    assert sum(part["events"][0]["value"] for part in parts) == total["value"] > 0


def test_a_pipe_has_nothing_else(anyone):
    done = anyone.run("sh", "-c",
                      "tacho stat record -e page-faults -o - echo hello | tacho stat -x, report -")
    assert re.fullmatch(r"hello\n\d+,,page-faults.*\n", done.stderr)


def test_a_killed_run_keeps_its_intervals(sh):
    with sh.start("tacho", "stat", "-x,", "record", *EVENTS, "-I", 10, "cat") as recorder:
        first = recorder.stderr.readline()
        recorder.send_signal(signal.SIGKILL)
    assert sh.tacho("stat", "-x,", "report").stderr.startswith(first)
    assert "unfinished" in [note["key"] for note in document(sh, "report")["note_ids"]]


def test_a_failure_spares_the_earlier_recording(sh):
    sh.tacho("stat", "-o", "table", "record", *EVENTS, "false", status=1)
    assert "page-faults" in (sh.folder / "table").read_text()
    kept = (sh.folder / "perf.data").read_bytes()
    sh.tacho("stat", "record", "./no-such-program", status=127)
    sh.tacho("stat", "record", "-o", "no/folder", "touch", "ran", status=125)
    sh.tacho("stat", "report", "-o", "perf.data", status=2)
    for options in ["record", "-r", 2], ["record", "-n"], ["-o", "perf.data", "record"]:
        sh.tacho("stat", *options, "true", status=2)
    assert (sh.folder / "perf.data").read_bytes() == kept
    assert sorted(os.listdir(sh.folder)) == ["perf.data", "table"]


def test_the_wrong_kind_of_file_is_named(sh):
    sh.tacho("stat", "record", *EVENTS, "true")
    assert "tacho stat report" in sh.tacho("report", status=1).stderr
    assert "not of CPUs" in sh.tacho("stat", "report", "-A", status=1).stderr
    assert "no option -e" in sh.tacho("stat", *EVENTS, "report", status=2).stderr
    sh.tacho("record", "-e", "page-faults", "-c", 1, "true")
    assert "tacho report" in sh.tacho("stat", "report", status=1).stderr


def test_a_program_may_be_called_record(sh):
    (sh.programs / "record").symlink_to("/bin/false")
    try:
        sh.tacho("stat", *EVENTS, "--", "record", status=1)
    finally:
        (sh.programs / "record").unlink()
    assert not os.listdir(sh.folder)
