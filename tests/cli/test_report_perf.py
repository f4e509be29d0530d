"""tacho beside perf and addr2line, on fresh recordings that perf makes."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from recordings import folded, report, samples_by

SOURCE = Path(__file__).parents[1] / "workloads" / "report" / "report_lines.c"
RECORD = ["perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-o", "perf.data"]
FAULTS = ["-e", "page-faults:u", "-c", "1"]
CLOCK = ["-e", "cpu-clock:u", "-c", "250000"]


def perf_record(shell, *words, program="report_lines"):
    shell.need("perf")
    done = shell.run(*RECORD, *words, shell.workload(program),
                     *["2000"] * (program == "report_maze"), status=None)
    if done.returncode and not shell.sees_kernel and "perf_event_paranoid" in done.stderr:
        pytest.skip("on newer kernels, older perfs cannot record call stacks without privilege")
    assert done.returncode == 0, done.stderr


def perf_samples(shell):
    """By event and function, in the workload."""
    text = shell.run("perf", "script", "-G", "--no-inline", "-F", "event,ip,sym,dso").stdout
    return Counter(re.findall(r"(\S+): +\w+ (\S+) \(.*/report_\w+\)", text))


def line_of(comment):
    return 1 + next(i for i, line in enumerate(SOURCE.read_text().splitlines()) if comment in line)


@pytest.mark.parametrize("options", [
    CLOCK, [*CLOCK, "-g"], [*FAULTS, "--call-graph", "dwarf,512"],
    ["-z", "-g", "-e", "cpu-clock/period=250000/u,page-faults/period=1/u"],
    ["-e", "{cpu-clock,page-faults}:Su", "-c", "250000"],
], ids=["flat", "-g", "dwarf", "-z", "group read"])
def test_samples_per_function_equal_perfs(sh, options):
    perf_record(sh, *options)
    ours = {(row["event"], row["symbol"]): row["self_samples"]
            for row in report(sh, "--no-inline")["rows"]
            if row["dso"] == "report_lines" and row["self_samples"]}
    assert ours and ours == perf_samples(sh)


def test_through_a_pipe(sh):
    sh.need("perf")
    done = sh.run("sh", "-c", '"$@" | tacho report -i - --format folded', "sh", *RECORD, *FAULTS,
                  "-o", "-", sh.workload("report_lines"))
    assert "report_lines;holder;wrapper;innermost 300\n" in done.stdout


def test_perfs_raw_stacks_are_unwound(sh):
    perf_record(sh, *FAULTS, "--call-graph", "dwarf,512")
    stack, = (stack for stack, count in folded(sh).items() if count == 300)
    assert re.fullmatch("report_lines;_start;.*;main;holder;wrapper;innermost", stack)


def test_lines_and_inlined_functions(sh):
    perf_record(sh, *FAULTS, "-g")
    rows = {row["symbol"]: row for row in report(sh, "--dsos", "report_lines")["rows"]}
    assert [(rows[name]["self_samples"], rows[name]["total_samples"], rows[name]["inlined"])
            for name in ("innermost", "wrapper", "holder")] == [
        (300, 300, True), (0, 300, True), (100, 400, False)]
    assert samples_by(sh, "symbol", "--no-inline")["holder"] == 400
    by_line = {Path(line or "").name: count for line, count in samples_by(sh, "srcline").items()}
    assert by_line[f"report_lines.c:{line_of('300 faults')}"] == 300
    assert report(sh, "--srcline", f"report_lines.c:{line_of('100 faults')}")["samples"] == 100

    listing = sh.tacho("report", "--source", "holder", "--symbols", "holder,innermost").stdout
    assert re.search(r"0.00% +75.00% +\d+ +wrapper\(\);", listing)
    assert re.search(rf"25.00% +25.00% +{line_of('100 faults')} .*100 faults", listing)

    # The same source as another editor saves it, under --symfs.
    for path, content in ((SOURCE, b"\xef\xbb\xbf" + SOURCE.read_bytes().replace(b"\n", b"\r\n")),
                          (sh.workload("report_lines"), sh.workload("report_lines").read_bytes())):
        copy = sh.folder / "root" / path.relative_to("/")
        copy.parent.mkdir(parents=True)
        copy.write_bytes(content)
    assert listing == sh.tacho("report", "--source", "holder", "--symbols", "holder,innermost",
                               "--symfs", "root").stdout


def test_lines_and_inlines_agree_with_addr2line(sh):
    sh.need("addr2line")
    perf_record(sh, "-g", "-e", "cpu-clock/period=100000/u,page-faults/period=1/u")
    text = sh.tacho("script", "-F", "ip,sym,dso,srcline", "--max-stack", "1",
                    "-d", "report_lines").stdout
    ours = {}
    for sample in text.split("\n\n"):
        frames = re.findall(r"\t *(\w+) (\S+) \(.*\)\n  (\S+)", sample)
        if frames and not frames[0][2].startswith("??"):
            ours[frames[0][0]] = [(function, line) for _, function, line in frames]
    assert max(map(len, ours.values())) == 3
    for address, frames in ours.items():
        done = sh.run("addr2line", "-ifs", "-e", sh.workload("report_lines"), address)
        assert frames == re.findall(r"(\S+)\n(\S+:\d+)", done.stdout)


@pytest.mark.parametrize("options", [[], ["-g", "--sample-cpu"]], ids=["flat", "-g"])
def test_script_has_perfs_layout(sh, options):
    perf_record(sh, *FAULTS, *options, program="report_maze")
    for fields in [], ["-F", "+pid", "--ns"], ["-F", "comm,time,ip,sym"], ["-F", "-dso,-period"]:
        words = ["script", "--no-inline", "--max-stack", "12", *fields]
        # Releases of perf differ in the width of ids. On arm64 it may show a frame too many.
        theirs, ours = ([re.sub(" +", " ", sample).split("\n")[:13]
                         for sample in text.split("\n\n" if options else "\n") if "room_" in sample]
                        for text in (sh.run("perf", *words).stdout, sh.tacho(*words).stdout))
        assert len(ours) >= 2000 and ours == theirs


def test_script_says_that_cpus_were_not_recorded(sh):
    perf_record(sh, *FAULTS)
    assert "--sample-cpu" in sh.tacho("script", "--cpu", 0).stderr


def test_script_shows_tracepoint_fields(root):
    root.need("perf", "unshare")
    tracefs = "/sys/kernel/tracing"
    mount = f'mountpoint -q {tracefs} || mount -t tracefs none {tracefs}; exec "$@"'
    done = root.run("unshare", "-m", "sh", "-c", mount, "sh", *RECORD, "-e",
                    "sched:sched_process_exec", "/bin/true", status=None)
    if done.returncode:
        pytest.skip("perf cannot record tracepoints here")
    ours = root.tacho("script").stdout
    assert re.search(r"sched:sched_process_exec: filename=/bin/true pid=(\d+) old_pid=\1\n", ours)
    assert ours.split() == root.run("perf", "script").stdout.split()


def test_script_ends_quietly_when_its_reader_does(sh):
    perf_record(sh, *FAULTS, "-g", program="report_maze")
    done = sh.run("sh", "-c", "tacho script | head -1")
    assert done.stdout.startswith("report_maze") and not done.stderr
    assert "The fields are" in sh.tacho("script", "-F", "brstackinsn", status=2).stderr


def test_a_binary_that_became_a_fifo_cannot_hang_it(sh):
    sh.need("perf")
    program = sh.folder / "gone"
    program.write_bytes(sh.workload("report_lines").read_bytes())
    program.chmod(0o755)
    sh.run(*RECORD, *FAULTS, program)
    program.unlink()
    os.mkfifo(program)
    assert "gone lacks symbols" in sh.tacho("report").stderr
