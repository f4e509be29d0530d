"""What inject writes serves the next step, be that tacho's or perf's."""

import os
import re
import shutil

import pytest
from test_jit import NAMES, SOURCES, phases

FAULTS = ["-e", "page-faults", "-c", "1"]
PERF_RECORD = ["perf", "record", "-N", "--no-bpf-event"]


def samples(shell, tool, path):
    return shell.run(tool, "script", "-F", "comm,tid,time,ip,sym", "-i", path).stdout


@pytest.mark.parametrize("recorder", [["tacho", "record"], PERF_RECORD], ids=["tacho", "perf"])
@pytest.mark.parametrize("how, to", [("-o original", ">copy"), ("-o - >original", "-o copy")])
def test_a_copy_has_the_same_samples_and_the_build_ids(sh, recorder, how, to):
    sh.need("perf")
    sh.run("sh", "-c", f'"$@" {how} /bin/true', "sh", *recorder, *FAULTS)
    assert sh.run("sh", "-c", f"cat original | tacho inject -b {to}").stderr == ""
    known = sh.tacho("buildid-list", "/bin/true").stdout.strip()
    for tool in "tacho", "perf":
        assert samples(sh, tool, "copy") == samples(sh, tool, "original") != ""
        assert re.search(f"^{known} +/.*/true$", sh.run(tool, "buildid-list", "-i", "copy").stdout,
                         re.M)


def test_generated_code_is_named_in_its_time(anyone):
    anyone.need("perf")
    pid = int(anyone.tacho("record", "-e", "cpu-clock", *phases(anyone, "dump")).stdout)
    anyone.tacho("inject", "--jit", "-i", "perf.data", "-o", "jit.data")
    (anyone.folder / f"jit-{pid}.dump").unlink()
    ours, theirs = (re.findall(r" spin\n\s+\w+ (\w+)", samples(anyone, tool, path))
                    for tool, path in [("tacho", "perf.data"), ("perf", "jit.data")])
    assert theirs == ours == sorted(ours, key=NAMES.index) and set(ours) == set(NAMES)
    assert re.findall(r" spin\n\s+\w+ (\w+)", samples(anyone, "tacho", "jit.data")) == ours


def test_nodes_code_can_be_annotated(sh):
    sh.need("perf", "node", "objdump")
    shutil.copy(SOURCES / "phases.js", sh.folder)
    sh.tacho("record", "-e", "cpu-clock", "--call-graph", "none",
             "node", "--perf-prof", "phases.js")
    sh.tacho("inject", "--jit", "-i", "perf.data", "-o", "jit.data")
    before, ours, theirs = (
        re.findall(r"\w+ (\S+steady .*)", samples(sh, tool, path))
        for tool, path in [("tacho", "perf.data"), ("tacho", "jit.data"), ("perf", "jit.data")])
    assert before == ours == theirs != []
    name = max(ours, key=ours.count)
    for words in ["tacho", "annotate"], ["perf", "annotate", "--stdio"]:
        assert re.search(r"\bret", sh.run(*words, "-i", "jit.data", name).stdout)


def test_a_dump_on_another_clock_is_refused(sh):
    sh.need("perf")
    sh.run(*PERF_RECORD, "-o", "perf.data", "-e", "cpu-clock", *phases(sh, "dump"))
    before = os.listdir(sh.folder)
    assert "-k mono" in sh.tacho("inject", "-j", "perf.data", "-o", "jit.data", status=1).stderr
    assert os.listdir(sh.folder) == before


def test_a_missing_dump_gets_a_note(sh):
    pid = int(sh.tacho("record", "-e", "cpu-clock", *phases(sh, "dump")).stdout)
    (sh.folder / f"jit-{pid}.dump").unlink()
    assert "is left out" in sh.tacho("inject", "-j", "perf.data", "-o", "jit.data").stderr
    assert samples(sh, "tacho", "jit.data") == samples(sh, "tacho", "perf.data")


def test_a_copy_onto_itself_keeps_the_original(sh):
    sh.tacho("record", *FAULTS, "true")
    original = (sh.folder / "perf.data").read_bytes()
    sh.tacho("inject", "-b", "-i", "perf.data", "-o", "perf.data")
    assert (sh.folder / "perf.data.old").read_bytes() == original
    assert samples(sh, "tacho", "perf.data") == samples(sh, "tacho", "perf.data.old")


def test_the_copy_of_a_cut_recording_says_so(sh):
    sh.run("sh", "-c", 'tacho record -z 0 -o - "$@" | head -c -2001 >cut', "sh", *FAULTS, "ls")
    assert "cut short" in sh.tacho("inject", "cut", "-o", "copy").stderr
    assert "cut short" in sh.tacho("report", "copy").stderr
