"""`perf script` text, folded stacks and pprof, as input to `report` and `diff`."""

import gzip
import json
import re
import struct

import pytest
from recordings import MS, Recording, folded, report, samples_by, varint, waits_recording

EXPORTS = {"script": ["script", "-F", "+pid,+cpu", "-o", "p.txt"],
           "folded": ["report", "--show-total-period", "-o", "p.folded"],
           "pprof": ["report", "-o", "p.pb.gz"]}
AWKWARD = ["a;b", "operator() (int) const", "std::map<int, a<b> >::at", "größe", "beef", "f 12",
           "#hash", "\x1b[31m"]

SCRIPT = """\
# cmdline : /usr/bin/perf record -g ./app
Web Content  4021 [001]   100.000000:       3000 cycles:u:
\t            1150 dot+0x10 (inlined)
\t            1150 solve+0x20 (/opt/my app)
\t            1200 main+0x8 (/opt/my app)

Web Content  4022 [000]   100.250000:       1000 cycles:u:
\tffffffff81000010 clear_page+0x7 ([kernel.kallsyms])
\t    7f0000000010 [unknown] (/lib/libc.so.6)
\t            1200 main+0x8 (/opt/my app)

"""
FOLDED = "main;solve;dot 30\nmain;load 10\n"


def write(shell, name, content):
    (shell.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def shares(shell, *words, keys="symbol"):
    return {tuple(row[key] for key in keys.split(",")): (row["self_percent"], row["total_percent"])
            for row in report(shell, "--sort", keys, *words)["rows"]}


def export(shell, form):
    shell.tacho(*EXPORTS[form])
    return EXPORTS[form][-1]


def diff(shell, *words):
    rows = json.loads(shell.tacho("diff", "--format", "json", *words).stdout)["rows"]
    return {row["symbol"]: row for row in rows}


def message(*fields):
    """Of (number, value) pairs."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


def pprof(types, samples):
    """`types` are "name/unit"; `samples` has the values for each function, which main calls."""
    strings = ["", "main", *samples, *"/".join(types).split("/")]
    names = range(1, 2 + len(samples))
    return message(
        *[(1, message(*enumerate(map(strings.index, one.split("/")), 1))) for one in types],
        *[(2, message((1, strings.index(name)), (1, 1), *[(2, value) for value in values]))
          for name, values in samples.items()],
        *[(4, message((1, i), (4, message((1, i))))) for i in names],
        *[(5, message((1, i), (2, i))) for i in names],
        *[(6, text.encode()) for text in strings])


HEAP = pprof(["alloc_objects/count", "alloc_space/bytes"], {"big": [1, 3000], "small": [9, 1000]})


@pytest.mark.parametrize("form", EXPORTS)
def test_an_export_reads_back_with_the_same_functions_and_shares(reader, form):
    recording = Recording()
    recording.thread(100, "my app")
    recording.thread(101, "# 7 [1]", pid=100)
    recording.sample("_start;main;solve;solve;libm.so`exp", 7, period=3 * MS)
    recording.sample("_start;main;libc.so`?", 5, tid=101)
    recording.sample("deep;solve", 3, truncated=True)
    recording.sample("_start;main;solve;dot", 2, inferred=2)
    for i, name in enumerate(AWKWARD):
        recording.sample(["_start", "main", name], 1 + i)
    recording.save(reader.folder / "perf.data")
    path = export(reader, form)
    keys = "comm,symbol" if form == "folded" else "comm,pid,tid,dso,symbol"
    assert len(shares(reader)) == 8 + len(AWKWARD)
    assert shares(reader, path, keys=keys) == shares(reader, keys=keys)
    assert folded(reader, path, "--show-total-period") == {
        stack.replace("[inferred];", "") if form == "pprof" else stack: period
        for stack, period in folded(reader, "--show-total-period").items()}
    assert {row["self_change"] for row in diff(reader, "perf.data", path).values()} == {0}
    assert reader.tacho("report", path).stderr == ""


@pytest.mark.parametrize("form", EXPORTS)
def test_so_does_that_of_a_real_program(anyone, form):
    anyone.tacho("record", "-e", "page-faults", "-c", "1", anyone.workload("report_lines"))
    path = export(anyone, form)
    assert shares(anyone, path) == shares(anyone) and ("main",) in shares(anyone)
    for sides in ("perf.data", path), (path, "perf.data"):
        assert {(row["self_change"], row["total_change"])
                for row in diff(anyone, *sides).values()} == {(0, 0)}


def test_script_text_has_threads_times_and_inlined_functions(reader):
    write(reader, "perf.data", SCRIPT)
    assert shares(reader, keys="symbol,dso") == {
        ("dot", "my app"): (75, 75), ("solve", "my app"): (0, 75), ("main", "my app"): (0, 100),
        ("clear_page", "[kernel.kallsyms]"): (25, 25), ("[unknown]", "libc.so.6"): (0, 25)}
    assert samples_by(reader, "comm,pid,tid,cpu") == {("Web Content", None, 4021, 1): 1,
                                                      ("Web Content", None, 4022, 0): 1}
    assert samples_by(reader, "time") == {"100.000000": 1, "100.200000": 1}
    assert samples_by(reader, "symbol", "--no-inline") == {"solve": 1, "clear_page": 1}
    for words in (["--tid", "4022"], ["--cpu", "0"], ["--time", "100ms,"], ["--exclude", "solve"],
                  ["--dsos", "[kernel.kallsyms]"], ["--symbols", "clear_page"]):
        assert samples_by(reader, "symbol", *words) == {"clear_page": 1}
    assert "perf record -g ./app" in reader.tacho("report").stdout


@pytest.mark.parametrize("fields", ["+srcline", "+pid,+misc", "-period", "comm,ip,sym",
                                    "ip,sym,dso", "tid,period,event,ip,sym,symoff"])
@pytest.mark.parametrize("stacks", [["-g"], []])
def test_what_perf_itself_prints(sh, fields, stacks):
    sh.need("perf")
    sh.run("perf", "record", "-o", "perf.data", "-N", "--no-bpf-event", "-e", "page-faults:u",
           "-c", "1", *stacks, sh.workload("report_lines"))
    text = sh.run("perf", "script", "-i", "perf.data", "--no-inline", "-F", fields).stdout
    names = sh.run("perf", "script", "-i", "perf.data", "-G", "-F", "ip,sym").stdout.splitlines()
    found = report(sh, "-", "--sort", "symbol", input=text)
    assert found["notes"] == [] and found["samples"] == len(names) > 10
    for row in found["rows"]:
        assert row["self_samples"] == sum(
            re.sub("@(?!plt).*", "", line.split(None, 1)[1]) == row["symbol"] for line in names)


@pytest.mark.parametrize("text", [SCRIPT, FOLDED])
@pytest.mark.parametrize("saved", [
    lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, str.rstrip,
    lambda text: "\n\n" + text.replace("\n", "  \n"), lambda text: text.expandtabs(),
    lambda text: text.replace("\n", "\r"),
    lambda text: re.sub(r"(?m)^[ \t]+", "", text), lambda text: gzip.compress(text.encode())])
def test_text_as_people_save_it(reader, text, saved):
    assert report(reader, write(reader, "saved", saved(text))) == report(reader, "-", input=text)


def test_stray_lines_are_told_of(reader):
    done = reader.tacho("report", "-q", "-", input=FOLDED + "Segmentation fault\n")
    assert "1 line that is no part of a folded stack" in done.stderr and "75.00%" in done.stdout


def test_the_first_frame_is_a_thread_if_it_calls_a_root(reader):
    assert samples_by(reader, "comm", write(reader, "a", "app;_start;main 3\nw;lost 1\n")) == {
        "app": 3, "w": 1}
    assert shares(reader, write(reader, "b", FOLDED))[("main",)] == (0, 100)


@pytest.mark.parametrize("text, functions", [
    ("[unsampled];[unsampled] 1\napp;_start;solve 3\n", {"[unsampled]", "_start", "solve"}),
    ("run;solve 3\nrun;solve;dot 1\nwork;load 2\n", {"run", "solve", "dot", "work", "load"}),
    ("main;solve 3\nmain;load 1\n", {"main", "solve", "load"}),
    ("run;solve 3\nrun;load 1\nrun 1\n", {"run", "solve", "load"})])
def test_a_first_frame_is_a_function_unless_it_cannot_be(reader, text, functions):
    assert {name for name, in shares(reader, write(reader, "stacks", text))} == functions


def test_script_text_is_compared_without_unsampled_time(reader):
    write(reader, "text", SCRIPT)
    write(reader, "stacks",
          "[unsampled];[unsampled] 96\napp;_start;dot 3\napp;_start;clear_page 1\n")
    assert {row["self_change"] for row in diff(reader, "stacks", "text").values()} == {0}
    assert "without the [unsampled] time" in reader.tacho("diff", "stacks", "text").stderr
    assert "4 samples with the [unsampled]" in reader.tacho("diff", "stacks", "stacks").stdout


def test_perfs_table_leaves_out_what_the_profile_lacks(reader):
    text = reader.tacho("report", "--perf-text", write(reader, "stacks", FOLDED)).stdout
    assert re.search(r"75.00% +75.00% .* dot$", text, re.M) and "# Samples: 40 " in text
    assert "Event count" not in text and "Lost" not in text
    text = reader.tacho("report", "--perf-text", write(reader, "sums", "main;f 9000000\n")).stdout
    assert "# Event count (approx.): 9000000" in text and "Samples" not in text


def test_py_spy_names_lines(reader):
    write(reader, "perf.data",
          "<module> (a.py:9);f (a.py:2) 3\n<module> (a.py:9);f (a.py:3) 1\n 4\n")
    assert samples_by(reader, "symbol,dso") == {("f", "a.py"): 4, ("[unknown]", "[unknown]"): 4}
    assert samples_by(reader, "srcline") == {"a.py:2": 3, "a.py:3": 1, None: 4}


def test_what_folded_stacks_lack_is_unknown(reader):
    found = report(reader, write(reader, "perf.data", FOLDED), "--sort", "pid,tid,cpu")
    assert (found["samples"], found["period"], found["lost"]) == (40, None, None)
    assert [(row["pid"], row["tid"], row["cpu"], row["self_period"]) for row in found["rows"]] == [
        (None, None, None, None)]
    assert "lost" not in reader.tacho("report", "--stats").stdout


@pytest.mark.parametrize("words, lack", [
    ("report --time 0ms,5ms", "no times"), ("report --sort time", "no times"),
    ("report -o p.firefox.json", "no times"), ("report --tid 1", "no thread ids"),
    ("report --comms app", "no names of threads"), ("report --dsos app", "no names of binaries"),
    ("report --sort region", "no regions"), ("report --source dot", "no lines"),
    ("report --sort addr", "no instructions"), ("report -b", "no instructions"),
    ("annotate", "no instructions"), ("report --show-total-period", "only counts samples"),
    ("report --perf-text -F period,sym", "only counts samples"),
    ("report --perf-text --sort pid", "no thread ids"),
    ("report --sort waker", "no waits"), ("script", "not a perf.data")])
def test_or_else_refused(reader, words, lack):
    write(reader, "perf.data", FOLDED)
    done = reader.tacho(*words.split(), status=1)
    assert lack in done.stderr and not done.stdout


@pytest.mark.parametrize("content", [HEAP, "main;big 3000000000\nmain;small 1000000000\n",
                                     "main;big 0.75\nmain;small 0.25\n"], ids=range(3))
def test_sums_are_not_taken_for_counts_of_samples(reader, content):
    found = report(reader, write(reader, "perf.data", content))
    big = next(row for row in found["rows"] if row["symbol"] == "big")
    assert (found["samples"], big["self_samples"], big["self_percent"]) == (None, None, 75)
    assert "sample" not in reader.tacho("report").stdout
    assert "sample" not in reader.tacho("report", "--format", "svg").stdout
    assert "only their sums" in reader.tacho("report", "-n", status=1).stderr
    assert diff(reader, "perf.data", "perf.data")["big"]["self_is_noise"] is None
    for again in "p.pb.gz", "p.folded":
        reader.tacho("report", "-o", again)
        row = next(row for row in report(reader, again)["rows"] if row["symbol"] == "big")
        assert row["self_percent"] == 75
    assert report(reader, "p.pb.gz")["events"] == found["events"]


def test_each_type_of_a_pprof_profile_is_an_event(reader):
    write(reader, "perf.data", HEAP)
    events = report(reader)["events"]
    assert [(event["name"], event["period"], event["unit"]) for event in events] == [
        ("alloc_space", 4000, "bytes"), ("alloc_objects", 10, "")]
    assert shares(reader, "-e", "alloc_objects")[("small",)] == (90, 90)


@pytest.mark.parametrize("other, change", [
    ("main;solve 25\nmain;load 75\n", -50),
    (pprof(["samples/count", "cpu/nanoseconds"], {"solve": [10, 100], "load": [90, 900]}), -65)])
def test_a_diff_across_formats(reader, other, change):
    recording = Recording()
    recording.sample("main;solve", 75)
    recording.sample("main;load", 25)
    recording.save(reader.folder / "perf.data")
    solve = diff(reader, "perf.data", write(reader, "other", other))["solve"]
    assert (solve["self_change"], solve["self_is_noise"], solve["dso"]) == (change, False, "app")
    assert diff(reader, "other", "perf.data")["solve"]["self_change"] == -change


def test_a_diff_does_not_guess_among_events(reader):
    waits_recording().save(reader.folder / "perf.data")
    reader.tacho("report", "-o", "p.folded")
    assert "with -e" in reader.tacho("diff", "perf.data", "p.folded", status=1).stderr
    rows = diff(reader, "-e", "wall-time", "perf.data", "p.folded")
    assert rows["poll"]["after_self_percent"] == rows["poll"]["before_self_percent"] == 50


@pytest.mark.parametrize("line, function, binary", [
    ("app 7 1.5: cycles: 1150 f+0x1 (/bin/app+0x1150)", "f", "app"),
    ("app 7 1.5: cycles: 1150 f+0x1 (<frozen os>)", "f", "<frozen os>"),
    ("app 7 1.5: cycles: 1150 void g (int) (/bin/app (deleted))", "void g (int)", "app"),
    ("java 7 1.5: cycles: 1150 LBusy;::main (/tmp/perf-7.map)", "LBusy;::main", "[JIT] tid 7"),
    (f"{0:16} {1150:16} f", "f", "[unknown]")])
def test_a_sample_on_one_line(reader, line, function, binary):
    [row] = report(reader, "-", input=line)["rows"]
    assert (row["symbol"], row["dso"], row["self_period"]) == (function, binary, None)


def test_files_are_added_up_only_in_one_unit(reader):
    write(reader, "a", SCRIPT)
    assert samples_by(reader, "symbol", "a", "a") == {"dot": 2, "clear_page": 2}
    write(reader, "b", SCRIPT.replace("3000", "").replace(" 1000 ", ""))
    assert "cannot be added up" in reader.tacho("report", "a", "b", status=1).stderr


@pytest.mark.parametrize("content, cause", [
    ("a;b 1 2\na;c 3 4\n", "two numbers"), (FOLDED.encode("utf-16"), "UTF-16"),
    (f"a {2**63}\nb {2**63}\n", "more than 64 bits"), (FOLDED + "a" * 2**21, "longer than 1 MiB"),
    ("a;" * 70000 + "b 1\n", "frames in a stack"), (HEAP[:-3], "cut short"),
    (pprof(["cpu/count"], {"f": [2**64 - 5]}), "negative values"),
    ("heap profile: 1: 16 [2: 32] @ heap/1048576\n1: 16 [2: 32] @ 0x401000\n", "not a perf.data"),
    (struct.pack("<4Q", 1, 2, 3, 4), "not a perf.data")], ids=range(9))
def test_bad_input_is_refused_with_its_cause(reader, content, cause):
    assert cause in reader.tacho("report", write(reader, "bad", content), status=1).stderr
