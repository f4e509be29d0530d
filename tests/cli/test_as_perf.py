"""Called as perf, the program has perf's defaults, text and exit statuses."""

import json
import os
import re
import shutil
import signal

import pytest
from conftest import BUILD

NUMBER = re.compile(r" *\d+(\.\d+)?")


@pytest.fixture(scope="module")
def link(programs):
    """In a folder of its own, so that other tests' perf stays the real one."""
    folder = programs / "as-perf"
    folder.mkdir(exist_ok=True)
    (folder / "perf").symlink_to(os.readlink(BUILD / "stand-ins/perf"))
    yield folder / "perf"
    shutil.rmtree(folder)


def shape(text):
    """What is left of perf's text without its numbers and the scale of its rates."""
    return [NUMBER.sub("N", re.sub(r"[KMG]/sec", "/sec", line)).rstrip()
            for line in text.splitlines()]


@pytest.mark.parametrize("options", [[], ["-x,"], ["-j"], ["-I", "60000"], ["-x;", "-r2"],
                                     ["-j", "-I", "60000"], ["-x,", "-I", "60000", "--summary"]])
def test_stat_has_perfs_layout(anyone, link, options):
    anyone.need("perf")
    words = ["stat", "-e", "task-clock,page-faults", *options, "true"]
    ours, theirs = (anyone.run(perf, *words, env={"LC_ALL": "C"}).stderr for perf in (link, "perf"))
    assert shape(ours) == shape(theirs)


def test_stat_has_exactly_perfs_keys(sh, link):
    for line in sh.run(link, "stat", "-j", "true").stderr.splitlines():
        assert list(json.loads(line)) == ["counter-value", "unit", "event", "event-runtime",
                                          "pcnt-running", "metric-value", "metric-unit"]


def test_stat_runs_the_command_when_the_machine_has_none_of_the_events(sh, link):
    words = ["stat", "-x,", "-e", "software/config=99/", "echo", "ran"]
    done = sh.run(link, *words)
    assert done.stdout == "ran\n"
    assert done.stderr == "<not supported>,,software/config=99/,0,100.00,,\n"
    assert sh.tacho(*words, status=125).stdout == ""


def test_a_file_of_counts_starts_with_its_date(sh, link):
    sh.run(link, "stat", "-o", "counts", "-e", "page-faults", "true")
    assert re.match(r"# started on .*\n\n\n Performance counter stats for 'true':\n",
                    (sh.folder / "counts").read_text())


@pytest.mark.parametrize("words, status", [
    ([], 1), (["nonesuch"], 1), (["stat", "--nonesuch"], 129),
    (["stat", "-e", "nonesuch", "true"], 129), (["stat", "./nonesuch"], 255),
    (["record", "./nonesuch"], 255), (["script", "-i", "nonesuch"], 255),
    (["stat", "sh", "-c", "exit 2"], 2), (["record", "sh", "-c", "exit 125"], 125),
    (["--no-pager", "version"], 0), (["record", "sh", "-c", "kill $$"], -signal.SIGTERM)])
def test_exit_statuses(sh, link, words, status):
    sh.run(link, *words, status=status)


def test_version_has_what_hotspot_looks_for(reader, link):
    assert re.fullmatch(r"perf version 6\.1\.\S*tacho\S*\n", reader.run(link, "--version").stdout)
    options = reader.run(link, "version", "--build-options").stdout
    for text in "zstd: [ on  ]", "aio: [ on  ]", "libtraceevent: [ on  ]", "libpython: [ OFF ]":
        assert text in options
    usage = reader.run(link, "record", "--help").stdout
    assert "--sample-cpu" in usage and "--switch-events" in usage


@pytest.mark.parametrize("options, has_stacks", [
    ([], False), (["-g"], True), (["--call-graph", "dwarf,64000", "-g"], True)])
def test_record_takes_stacks_only_on_request(anyone, link, options, has_stacks):
    anyone.need("perf")
    done = anyone.run(link, "record", "-e", "cpu-clock", *options, "true")
    assert re.search(r"^\[ perf record: Captured and wrote [\d.]+ MB perf.data \(\d+ samples\) \]$",
                     done.stderr, re.M)
    event = anyone.run("perf", "evlist", "-v").stdout.splitlines()[0]
    assert "sample_freq }: 4000," in event
    assert ("CALLCHAIN" in event) == has_stacks
    assert ("STACK_USER" in event) == ("--call-graph" in options)
