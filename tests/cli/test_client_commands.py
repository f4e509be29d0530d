"""The commands that perf's clients run, each against perf's output for the same file."""

import json
import re

import pytest

from recordings import Recording

FAMILY = ["sh", "-c", "ls >/dev/null; sh -c '/bin/true; /bin/true'; /bin/true"]
FAULTS = ["-e", "page-faults", "-c", "1"]


def lines(shell, *words, **more):
    """Releases of perf differ in their padding."""
    return [" ".join(line.split()) for line in shell.run(*words, **more).stdout.splitlines()]


def both(shell, *words):
    return lines(shell, "tacho", *words), lines(shell, "perf", *words)


@pytest.fixture(params=["tacho", "perf"])
def recorded(request, sh):
    """A shell with a perf.data of either make."""
    sh.need("perf")
    sh.run(request.param, "record", "-o", "perf.data", "--switch-events",
           "-e", "page-faults/period=1/", "-e", "{cpu-clock,cs}", "-F", "500", *FAMILY)
    return sh


def test_evlist_is_perfs(recorded):
    for options in [], ["-F"], ["-g"], ["--trace-fields"], ["-v"]:
        ours, theirs = both(recorded, "evlist", *options)
        assert ours == theirs and len(ours) == (2 if options == ["-g"] else 3)
    assert "cannot go with" in recorded.tacho("evlist", "-g", "-v", status=2).stderr


def test_evlist_gives_the_fields_of_a_tracepoint(tracer):
    tracer.tacho("record", "-e", "raw_syscalls:sys_enter", "true")
    assert lines(tracer, "tacho", "evlist", "--trace-fields") == [
        "raw_syscalls:sys_enter: trace_fields: id,args"]


def test_evlist_reads_a_pipe(anyone):
    listed = lines(anyone, "sh", "-c",
                   "tacho record -q -e faults -c 7 -o - true | tacho evlist -Fi -")
    assert re.fullmatch(r"faults(:u)?: sample_period=7", *listed)


def test_other_records_are_printed_as_by_perf(recorded):
    for option in "--show-mmap-events", "--show-task-events", "--show-switch-events":
        for fields in [], ["-F", "pid,time,event"]:
            ours, theirs = ([line for line in text if "PERF_RECORD" in line]
                            for text in both(recorded, "script", option, *fields))
            assert ours == theirs and len(ours) > 5


def test_other_records_stand_among_the_samples(recorded):
    ours, theirs = both(recorded, "script", "--show-task-events", "-F", "comm,tid,time")
    assert ours == theirs


def test_a_name_cannot_forge_a_record(reader):
    recording = Recording()
    recording.thread(7, "a\nPERF_RECORD_")
    recording.sample("main", tid=7)
    recording.save(reader.folder / "perf.data")
    for words in ["script", "--show-task-events"], ["report", "--tasks"]:
        text = reader.tacho(*words).stdout
        assert r"a\x0aPERF_RECORD_" in text and "\nPERF_RECORD_" not in text


def test_tasks_are_perfs(recorded):
    ours, theirs = (recorded.run(tool, "report", "--tasks").stdout.splitlines()
                    for tool in ("tacho", "perf"))
    assert sorted(ours) == sorted(theirs)
    assert [line.split("|")[1] for line in ours[1:]] == [
        "swapper", "sh", " ls", " sh", "  true", "  true", " true"]
    assert "alone" in recorded.tacho("report", "--tasks", "--stats", status=2).stderr


def test_build_ids_are_perfs(recorded):
    ours, theirs = both(recorded, "buildid-list")
    assert ours == theirs and any(line.endswith("/ls") for line in ours)
    ours, theirs = both(recorded, "buildid-list", "--with-hits")
    assert {line for line in ours if "/" in line} == {line for line in theirs if "/" in line}
    for words in ["-i", "/bin/ls"], ["-k"]:
        ours, theirs = both(recorded, "buildid-list", *words)
        assert ours == theirs and re.fullmatch("[0-9a-f]{40}", *ours)


def test_build_ids_of_a_pipe(anyone):
    [known] = lines(anyone, "tacho", "buildid-list", "/bin/true")
    listed = lines(anyone, "sh", "-c",
                   "tacho record -q -e faults -c 1 -o - /bin/true | tacho buildid-list -i -")
    assert any(re.fullmatch(f"{known} .*/true", line) for line in listed)


@pytest.mark.parametrize("command", ["evlist", "buildid-list"])
def test_what_is_no_recording_is_refused(reader, command):
    (reader.folder / "notes").write_bytes(bytes(range(256)))
    assert "notes" in reader.tacho(command, "notes", status=1).stderr
    assert "perf.data" in reader.tacho(command, status=1).stderr


def test_perfs_options_of_record(anyone):
    anyone.tacho("record", "--per-thread", "--aio", "--aio=2", "-z=3", *FAULTS, *FAMILY)
    assert set(lines(anyone, "tacho", "script", "-F", "comm")) == {"sh"}
    assert "23" in anyone.tacho("record", "-z=23", "true", status=2).stderr


def test_list_writes_to_a_file(reader):
    assert not reader.tacho("list", "-j", "-o", "events.json", "page-faults").stdout
    kept = (reader.folder / "events.json").read_text()
    assert "page-faults" in [event["name"] for event in json.loads(kept)["events"]]
    reader.tacho("list", "-j", "-o", "events.json", "no-such-event", status=1)
    assert (reader.folder / "events.json").read_text() == kept


@pytest.mark.parametrize("command", ["stat", "stat report", "record", "report", "script", "diff",
                                     "annotate", "evlist", "buildid-list", "inject", "list"])
def test_each_option_of_perf_is_taken_or_refused_by_name(reader, command):
    reader.need("perf")
    if not reader.run("perf", "version").stdout.startswith("perf version 6.1."):
        pytest.skip("perf 6.1 is not installed")
    usage = reader.run("perf", *command.split(), "-h", status=None).stderr
    options = re.findall(r"^ {4}(?:-\w, | {4})(--[\w-]+)", usage, re.M)
    assert options
    for option in options:
        done = reader.tacho(*command.split(), option, "--help", "--help", status=None)
        assert "has no option" not in done.stderr
