"""Branch records: made-up ones with known answers, and those of real CPUs beside perf."""

import re
import struct
from collections import Counter

import pytest
from recordings import MS, SAMPLE, record, report
from test_annotate import CodeRecording, annotate, by_address, labels  # noqa: F401

BRANCH_STACK, ANY_BRANCH, BRANCH_TYPE_AT = 1 << 11, 1 << 3, 72
MISPREDICTED, PREDICTED = 1, 2
FILES = ["branch_stack_hw_index", "branch_stack_spec", "raw_callgraph_branch-3.4"]


class BranchRecording(CodeRecording):
    def __init__(self, path):
        super().__init__(path)
        self.sample_type |= BRANCH_STACK

    def attr(self, event):
        attr = bytearray(super().attr(event))
        struct.pack_into("<Q", attr, BRANCH_TYPE_AT, ANY_BRANCH)
        return bytes(attr)

    def branches(self, *taken):
        """The earliest first, each as from, to, flags and cycles."""
        entries = b"".join(
            struct.pack("<QQQ", self.bias + source, self.bias + to, flags | cycles << 4)
            for source, to, flags, cycles in reversed(taken))
        self.records.append(record(SAMPLE, struct.pack(
            "<QQIIQQQQ", 1, self.bias + taken[-1][1], 100, 100, self.time, 0, MS, len(taken))
            + entries, 2))


def test_taken_counts_mispredicts_and_cycles(reader, labels):  # noqa: F811
    addresses = list(by_address(annotate(reader, "work")[0]))
    latch = addresses[addresses.index(labels["calls"]) - 1]
    seldom = addresses[addresses.index(labels["back"]) - 1]
    recording = BranchRecording(reader.folder / "app")
    recording.branches((latch, labels["load"], MISPREDICTED, 50),
                       *[(latch, labels["load"], PREDICTED, 10)] * 3,
                       (labels["calls"], labels["helper"], 0, 0))
    recording.save(reader.folder / "perf.data")

    loop, call = report(reader, "--branch-stack")["rows"]
    assert (loop["addr_from"], loop["addr_to"]) == (hex(latch), hex(labels["load"]))
    assert (loop["taken"], loop["percent"], loop["mispredicted"], loop["cycles"]) == (4, 80, 1, 20)
    assert (call["symbol_to"], call["mispredicted"], call["cycles"]) == ("helper", None, None)
    assert re.search(r"80.00% +4 +25.0% +20.0 +work +work\n",
                     reader.tacho("report", "-b", "--sort", "symbol").stdout)
    assert reader.tacho("report", "-b", "-s", "dso", "-t,").stdout.splitlines() == [
        "event,dso_from,dso_to,taken,percent,mispredicted,cycles",
        "cpu-clock,app,app,5,100.0000,1,20.0000"]
    assert reader.tacho("script", "-F", "brstacksym").stdout.startswith(
        f" work+{labels['calls'] - labels['work']:#x}/helper+0x0/-/-/-/0/  work+")

    recording.branches((labels["leave"], labels["work"], 0, 0))  # a sample in the function
    recording.save(reader.folder / "perf.data")
    at = by_address(annotate(reader, "work")[0])
    assert (at[latch]["taken"], at[latch]["mispredicted"], at[latch]["taken_percent"]) == (4, 1, 75)
    assert (at[seldom]["taken"], at[seldom]["taken_percent"]) == (0, 0)
    assert re.search(rf"4 \(75%\) +1 +{latch:x} ", reader.tacho("annotate", "work").stdout)


@pytest.mark.parametrize("name", FILES)
def test_real_records_are_read_as_perf_reads_them(reader, data, name):
    reader.need("perf")
    path = data / "perfdata" / f"quipper-{name}.data"
    pattern = r"(0x\w+)/(0x\w+)/([MP-])/([X-])/([A-])/(\d+)"
    words = ["script", "-f", "-F", "brstack", "-i", path]
    theirs = re.findall(pattern, reader.run("perf", *words).stdout)
    assert theirs and theirs == re.findall(pattern, reader.tacho(*words).stdout)
    flags = Counter(branch[2] for branch in theirs if branch[:2] != ("0x0", "0x0"))
    rows = report(reader, "-b", "--sort", "dso", path)["rows"]
    assert sum(row["taken"] for row in rows) == sum(flags.values())
    assert sum(row["mispredicted"] or 0 for row in rows) == flags["M"]


def test_a_stack_of_calls_is_no_history(reader, data):
    path = data / "perfdata" / "perfparser-vector-gcc-lbr.data"
    assert "tacho record -b" in reader.tacho("report", "-b", path, status=1).stderr


@pytest.mark.parametrize("words, status, message", [
    (["-j", "any_call,retrun"], 2, "no branch filter 'retrun'"),
    (["-b", "--call-graph", "lbr"], 125, "either the last branches or a stack"),
    (["-b", "-e", "page-faults"], 125, "only a hardware event"),
])
def test_what_cannot_be_recorded_is_explained(sh, words, status, message):
    assert message in sh.tacho("record", *words, "true", status=status).stderr
