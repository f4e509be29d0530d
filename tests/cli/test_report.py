"""tacho report's views, filters and formats, on recordings with known answers."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import shutil
import struct
import termios

import pytest
from recordings import MS, Recording, folded, report, samples_by
from viewers import read_terminal


@pytest.fixture
def app(reader):
    """100 samples, a millisecond apart, in the order written."""
    recording = Recording()
    recording.thread(10, "app")
    recording.thread(11, "worker", pid=10)
    recording.thread(20, "helper")
    recording.sample("main;parse;libc.so`memcpy", 10)
    recording.sample("main;solve;solve;solve", 40)
    recording.sample("main;solve;libc.so`memcpy", 20, cpu=1)
    recording.sample("start;solve", 25, tid=11, cpu=1)
    recording.sample("main", 5, tid=20, cpu=3)
    recording.save(reader.folder / "perf.data")
    return reader


def lines(shell, *words):
    """A table's rows, with runs of spaces made one."""
    table = shell.tacho("report", "-q", *words).stdout
    return [" ".join(line.split()) for line in table.splitlines()]


def on_terminal(shell, *words, columns=80, env=None):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    process = shell.start("tacho", *words, stdout=slave,
                          env={"TERM": "xterm", "NO_COLOR": "", **(env or {})})
    os.close(slave)
    return read_terminal(master) + process.communicate()[1]


def test_self_and_total_count_recursion_once(app):
    assert lines(app, "-n") == [
        "65.00% 85.00% 65 solve app",
        "30.00% 30.00% 30 memcpy libc.so",
        "5.00% 75.00% 5 main app",
        "0.00% 25.00% 0 start app",
        "0.00% 10.00% 0 parse app",
    ]


def test_perfs_usual_options(app):
    by_total = lines(app, "--stdio", "--children", "-g", "none", "--no-inline", "--sort", "sym")
    assert [line.split()[-1] for line in by_total] == ["solve", "main", "memcpy", "start", "parse"]
    assert lines(app, "--no-children", "-s", "dso") == ["70.00% app", "30.00% libc.so"]
    assert lines(app, "-g", "graph,0.5,callee") == lines(app, "--tree", "bottom")
    assert lines(app, "perf.data", "-g", "none") == lines(app)
    assert len(lines(app, "--percent-limit", "26")) == 3


def test_shares_follow_the_period_not_the_samples(reader):
    recording = Recording(["page-faults"])
    recording.sample("few", 1, period=900)
    recording.sample("many", 10, period=10)
    recording.save(reader.folder / "perf.data")
    assert lines(reader, "-n", "--show-total-period", "-s", "symbol") == [
        "90.00% 1 900 few", "10.00% 10 100 many"]


@pytest.mark.parametrize("keys, expected", [
    ("comm", {"app": 70, "worker": 25, "helper": 5}),
    ("pid", {10: 95, 20: 5}),
    ("tid", {10: 70, 11: 25, 20: 5}),
    ("cpu", {0: 50, 1: 45, 3: 5}),
    ("rank", {None: 100}),
    ("pid,dso", {(10, "app"): 65, (10, "libc.so"): 30, (20, "app"): 5}),
])
def test_sort(app, keys, expected):
    assert samples_by(app, keys) == expected


@pytest.mark.parametrize("words, samples", [
    (["--comms", "worker, helper"], 30), (["-c", "work"], 0),
    (["--pid", "10"], 95), (["--tid", "11,20"], 30), (["-C", "1-2"], 45),
    (["--dsos", "libc.so"], 30), (["-d", "/synthetic/libc.so"], 30),
    (["--symbols", "main", "--symbols", "memcpy"], 35), (["--symbol-filter", "olv"], 65),
    (["--tid", "10", "--symbols", "solve"], 40),
    (["--time", "1.010,1.019"], 10), (["--time", ",1.004"], 5), (["--time", "95ms,"], 5),
    (["--time", "0s,9ms 50ms,69ms"], 30), (["--time", "0%-50%"], 50), (["--time", "50%/2"], 50),
    (["--time", "10-20ms"], 11), (["--time", "10ms,20"], 11), (["--time", "10-50%"], 40),
    (["--time", "1.010,1.019 50-59ms"], 20),
])
def test_filters(app, words, samples):
    assert sum(samples_by(app, "symbol", *words).values()) == samples
    assert report(app, "--stats", *words)["samples"] == samples
    assert len(app.tacho("script", "-G", *words).stdout.splitlines()) == samples


@pytest.fixture
def waits(reader):
    """One wait from 0 to 500 ms, then 50 of a millisecond each."""
    recording = Recording(["offcpu-time"])
    recording.sample("main;long", period=500 * MS)
    recording.sample("main;short", 50)
    recording.save(reader.folder / "perf.data")
    return reader


@pytest.mark.parametrize("spans, samples, milliseconds", [
    ("100ms,400ms", 1, 300), ("490ms,510ms", 11, 20), ("500ms,", 50, 50), ("0%-100%", 51, 550),
    ("10%/1", 1, 55), ("10%/10", 51, 55), ("0.6,0.7", 1, 100), ("600ms,", 0, 0),
    ("300-400ms 0-10ms 250-350ms", 1, 160),
])
def test_a_wait_is_clipped_to_the_span(waits, spans, samples, milliseconds):
    stats = report(waits, "--stats", "--time", spans)
    assert (stats["samples"], stats["period"]) == (samples, milliseconds * MS)
    periods = waits.tacho("script", "-F", "period", "--time", spans).stdout.split()
    assert sum(map(int, periods)) == milliseconds * MS


def test_folded_by_period(waits):
    assert folded(waits) == {"app;main;long": 1, "app;main;short": 50}
    assert folded(waits, "--show-total-period") == {
        "app;main;long": 500 * MS, "app;main;short": 50 * MS}
    assert "--show-total-period weighs" in waits.tacho("report", "--format", "folded").stderr
    assert "will mislead" in waits.tacho("report", "--format", "firefox").stderr
    for words in ["--show-total-period"], ["-S", "short"]:
        assert not waits.tacho("report", "--format", "folded", *words).stderr


def test_a_filter_says_what_it_left(app):
    assert "30 of 100 samples" in app.tacho("report", "-d", "libc.so").stdout
    assert "None of the 100 samples" in app.tacho("report", "-d", "nothing").stderr


def test_trees(app):
    assert lines(app, "--tree", "top") == [
        "75.00% 5.00% main app",
        "60.00% ├ solve app",
        "40.00% │ ├ solve app",
        "40.00% 40.00% │ │ solve app",
        "20.00% 20.00% │ └ memcpy libc.so",
        "10.00% └ parse app",
        "10.00% 10.00% memcpy libc.so",
        "25.00% start app",
        "25.00% 25.00% └ solve app",
    ]
    assert lines(app, "--callers", "memcpy") == [
        "30.00% memcpy libc.so", "20.00% ├ solve app", "20.00% │ main app",
        "10.00% └ parse app", "10.00% main app"]
    assert lines(app, "--callees", "solve", "--percent-limit", "30") == [
        "85.00% 25.00% solve app", "40.00% └ solve app", "40.00% 40.00% solve app"]
    assert lines(app, "--tree", "bottom", "--percent-limit", "50") == ["65.00% solve app"]


def test_options_shape_trees_and_folded_stacks(app):
    assert lines(app, "--callees", "parse", "--no-children", "-n", "--show-total-period") == [
        "0.00% 0 0 parse app", "10.00% 10 10,000,000 └ memcpy libc.so"]
    assert lines(app, "--callers", "main", "--show-total-period") == ["75.00% 75,000,000 main app"]
    assert lines(app, "--callers", "main", "--no-children") == ["5.00% main app"]
    assert folded(app, "--percent-limit", 25, "-n", "--no-children") == {
        "app;main;solve;solve;solve": 40, "worker;start;solve": 25}


def test_options_shape_source(sh):
    sh.tacho("record", "-e", "page-faults:u", "-c", 1, sh.workload("report_pieces"))
    listing = sh.tacho("report", "--source", "split", "-S", "split", "--no-children",
                       "--show-total-period", "--percent-limit", 50).stdout
    assert re.search(r"Self +Period +Line", listing) and "and 1 more" in listing
    assert re.findall(r"(\S+%) +(\d+) ", listing) == [("75.00%", "300")]


def test_an_event_recorded_twice_has_a_note(reader):
    recording = Recording(["page-faults", "other"])
    recording.sample("main")
    recording.sample("main", event="other")
    recording.events[1] = "page-faults"
    recording.save(reader.folder / "perf.data")
    note, = report(reader, "perf.data", "perf.data")["notes"]
    assert "several events named page-faults" in note


def test_script_says_why_it_prints_nothing(app):
    for words in ["--tid", 99], ["-S", "nothing"]:
        assert "None of the 100 samples" in app.tacho("script", *words).stderr
    assert not app.tacho("script", "--cpu", 0).stderr


def test_script_names_code_without_its_address(app):
    def words(*options):
        return app.tacho("script", "--time", "0ms,0ms", *options).stdout.split()
    assert words("-F", "sym") == ["memcpy", "parse", "main"]
    assert words("-G", "-F", "symoff,dso") == ["memcpy+0x8", "(/synthetic/libc.so)"]
    assert words("-F", "-ip")[-1] == "cpu-clock:"


def test_finding_a_function_by_name(reader):
    recording = Recording()
    recording.sample(["main", "_ZN3geo4Mesh4areaEv", "_ZN3geo4Mesh4sizeEv", "_ZN3geo4Grid4sizeEv"])
    recording.save(reader.folder / "perf.data")
    assert lines(reader, "--callers", "area")[0] == "100.00% geo::Mesh::area app"
    assert "geo::Grid::size" in reader.tacho("report", "--callers", "size", status=1).stderr
    assert "Did you mean main?" in reader.tacho("report", "--callees", "mian", status=1).stderr
    assert "geo::Grid::size()" in samples_by(reader, "symbol", "--full-names")
    assert "the file is gone" in reader.tacho("report", "--source", "main", status=1).stderr


def test_a_name_takes_every_binarys_function(reader):
    recording = Recording()
    recording.sample("main;one.so`work", 10)
    recording.sample("main;two.so`work", 25)
    recording.sample("main;elsewhere/two.so`work", 65)
    recording.save(reader.folder / "perf.data")
    assert lines(reader, "--callers", "work") == [
        "90.00% work two.so", "90.00% └ main app", "10.00% work one.so", "10.00% └ main app"]
    assert "work fits 2 functions, and all are shown: work in one.so, work in two.so." in (
        reader.tacho("report", "--callees", "work").stderr)
    assert not reader.tacho("report", "--callees", "main").stderr


@pytest.mark.parametrize("name, options, samples", [
    ("split", [], 7), ("split.cold", [], 2), ("cp", [], 8), ("nap", [], 16), ("main", [], 128),
    ("n::f", [], 768), ("n::f(int)", ["--full-names"], 768),
])
def test_a_name_takes_pieces_copies_and_versions(reader, name, options, samples):
    recording = Recording()
    for power, stack in enumerate(["split", "split.cold", "split;split.part.0", "cp.constprop.0",
                                   "nap@GLIBC_2.2.5", "nap@plt", "main.coldStart", "main",
                                   "_ZN1n1fEi", "_ZN1n1fEi.cold"]):
        recording.sample(stack, 2**power)
    recording.save(reader.folder / "perf.data")
    assert report(reader, "-S", name, *options)["samples"] == samples
    assert len(reader.tacho("script", "-G", "-S", name, *options).stdout.splitlines()) == samples
    for view in "--callers", "--callees":
        roots = [line for line in lines(reader, view, name, "-n", "--percent-limit", 0, *options)
                 if "└" not in line]
        assert sum(int(re.search(r"% (\d+) ", line)[1]) for line in roots) == samples


def test_source_adds_up_the_pieces_of_a_function(sh):
    sh.tacho("record", "-e", "page-faults:u", "-c", 1, sh.workload("report_pieces"))
    listing = sh.tacho("report", "--source", "split", "-n", "-S", "split").stdout
    assert re.search(r"25.00% +25.00% +100 .*100 faults", listing)
    assert re.search(r"75.00% +75.00% +300 .*300 faults", listing)


def test_inlined_functions_without_mangled_names_are_qualified(sh):
    record = ["record", "-e", "page-faults:u", "-c", 1]
    sh.tacho(*record, sh.workload("report_private"))
    found = samples_by(sh, "symbol", "--dsos", "report_private")
    assert found.items() >= {
        "(anonymous namespace)::First::run": 10, "(anonymous namespace)::Second::run": 20,
        "one::helper": 30, "plain_c": 35, "two::helper": 40,
        "(anonymous namespace)::both": 170}.items()
    assert samples_by(sh, "symbol", "--full-names")[
        "(anonymous namespace)::both(unsigned long)"] == 170
    lambdas = {count: name for name, count in found.items() if name.endswith("::operator()")}
    assert sorted(lambdas) == [11, 12, 50, 60, 70]
    if "::$_" not in lambdas[70]:  # clang's own names
        parse = "two::parse(char const*, unsigned long)"
        assert lambdas == {11: "mixed()::{lambda()#2}::operator()",
                           12: "mixed()::{lambda()#~2}::operator()",
                           50: parse + "::{lambda(int const&)#~1}::operator()",
                           60: parse + "::{lambda(int const&)#~2}::operator()",
                           70: "main::{lambda()#~1}::operator()"}
    sh.tacho(*record, "--function", "one::helper", sh.workload("report_private"))
    assert samples_by(sh, "symbol") == {"one::helper": 30}
    sh.tacho(*record, "--function", "fill", sh.workload("report_private"))
    assert sorted(samples_by(sh, "symbol").values()) == [5, 6]


def test_folded_marks_what_is_not_certain(reader):
    recording = Recording()
    recording.sample("main;a;b", 2)
    recording.sample("a;b", 3, truncated=True)
    recording.sample("main;a;b", 4, inferred=1)
    recording.save(reader.folder / "perf.data")
    assert folded(reader) == {
        "app;main;a;b": 2, "app;[truncated];a;b": 3, "app;main;[inferred];a;b": 4}
    assert samples_by(reader, "dso", of="total") == {"app": 9}


def test_events_stand_side_by_side(reader):
    recording = Recording(["cpu-clock", "page-faults:u"])
    recording.sample("spin", 3)
    recording.sample("touch", 1)
    recording.sample("touch", 2, event="page-faults:u", period=1)
    recording.sample("grow", 6, event="page-faults:u", period=1)
    recording.save(reader.folder / "perf.data")
    assert re.search(r"cpu-clock +page-faults:u +Function", reader.tacho("report").stdout)
    assert lines(reader, "-s", "symbol") == [
        "75.00% 0.00% spin", "25.00% 25.00% touch", "0.00% 75.00% grow"]
    assert folded(reader, "-e", "page-faults") == {"app;touch": 2, "app;grow": 6}
    assert "cpu-clock alone" in reader.tacho("report", "--format", "folded").stderr
    assert report(reader, "--stats") == {
        "schema": 1, "notes": [], "samples": 12, "period": 4 * MS + 8, "lost": 0, "events": [
            {"name": "cpu-clock", "samples": 4, "period": 4 * MS, "unit": "ns"},
            {"name": "page-faults:u", "samples": 8, "period": 8, "unit": ""}]}


def test_an_event_is_one_on_every_type_of_core(reader):
    recording = Recording(["cpu_atom/cycles/", "cpu_core/cycles/"])
    recording.sample("start", 25)
    recording.sample("work", 75, event="cpu_core/cycles/")
    recording.save(reader.folder / "perf.data")
    for words in (["report"], ["report", "--tree", "top"], ["report", "-e", "cycles"],
                  ["diff", "perf.data", "perf.data"]):
        done = reader.tacho(*words)
        assert "25.00%" in done.stdout and "75.00%" in done.stdout and done.stderr == ""
    folded = ["report", "--format", "folded"]
    assert reader.tacho(*folded).stdout == "app;start 25\napp;work 75\n"
    assert reader.tacho(*folded, "-e", "cpu_atom/cycles/").stdout == "app;start 25\n"
    assert "start" not in reader.tacho("diff", "-e", "cpu_core/cycles/", *["perf.data"] * 2).stdout
    for more, expected in (([], {"cycles": 100}),
                           (["--per-core-type"], {"cpu_atom/cycles/": 25, "cpu_core/cycles/": 75})):
        stats = json.loads(reader.tacho("report", "--stats", "--format", "json", *more).stdout)
        assert {event["name"]: event["samples"] for event in stats["events"]} == expected


def test_json_and_csv_have_the_same_fields(app):
    first = {
        "event": "cpu-clock", "symbol": "solve", "dso": "app", "inlined": False,
        "self_samples": 65, "self_period": 65 * MS, "self_percent": 65.0,
        "total_samples": 85, "total_period": 85 * MS, "total_percent": 85.0}
    assert report(app)["rows"][0] == first
    table = list(csv.reader(io.StringIO(app.tacho("report", "-t", ";").stdout), delimiter=";"))
    assert table[0] == list(first) and len(table) == 6
    assert table[1] == "cpu-clock solve app false 65 65000000 65.0000 85 85000000 85.0000".split()


def test_recordings_merge_and_sort_by_rank(reader):
    for rank in 0, 1, 3:
        recording = Recording(rank=rank, ranks=4)
        recording.sample("main;solve", 1 + rank)
        recording.save(reader.folder / f"rank{rank}.data")
    files = ["-i", "rank0.data", "-i", "rank1.data", "rank3.data"]
    assert samples_by(reader, "rank", *files) == {0: 1, 1: 2, 3: 4}
    assert samples_by(reader, "symbol", *files) == {"solve": 7}
    assert "missing is rank 2" in report(reader, *files)["notes"][0]


def test_merging_tells_of_recordings_without_stacks(app):
    recording = Recording(stacks=False)
    recording.sample("main;solve")
    recording.save(app.folder / "flat.data")
    assert "without call stacks" in report(app, "perf.data", "flat.data")["notes"][0]
    assert report(app, "flat.data", "flat.data")["notes"] == []


def test_lines_that_are_lacking_have_their_cause(sh):
    program = sh.folder / "app"
    shutil.copy(sh.workload("report_lines"), program)
    sh.tacho("record", "-e", "page-faults:u", "-c", 1, program)
    assert "app has no line" not in sh.tacho("report", "--sort", "srcline").stderr
    shutil.copy(sh.workload("report_maze"), program)
    for words, status in ((["report", "--source", "holder"], 1), (["report", "-s", "srcline"], 0),
                          (["report", "--srcline", "report_lines.c"], 0),
                          (["script", "-F", "+srcline"], 0)):
        told = sh.tacho(*words, status=status).stderr
        assert re.search("app has no line numbers.*: the file is now another build", told)
        assert "-g" not in told
    sh.tacho("record", "-e", "page-faults:u", "-c", 1, sh.workload("report_lines_bare"))
    assert "Build it with -g" in sh.tacho("report", "--source", "holder", status=1).stderr


def test_stacks_that_outgrow_the_caches_are_tallied_in_several_goes(reader):
    recording, side = Recording(), range(80)
    for outer in side:
        for inner in side:
            recording.sample(["main", f"f{outer}", *["deep"] * 400, f"g{inner}"], 2)
    recording.save(reader.folder / "perf.data")
    leaves = {f"g{inner}": 160 for inner in side}
    assert samples_by(reader, "symbol") == leaves
    assert samples_by(reader, "symbol", of="total") == {
        "main": 12800, "deep": 12800, **{f"f{outer}": 160 for outer in side}, **leaves}
    assert list(folded(reader).values()) == [2] * 6400


def test_binaries_without_symbols_are_named_with_their_share(reader):
    recording = Recording()
    recording.sample("main", 3)
    recording.sample("main;libgone.so`?")
    recording.note("Carried along.")
    recording.save(reader.folder / "perf.data")
    notes = reader.tacho("report").stderr
    assert "libgone.so lacks symbols for 25.0% of the samples: the file is not on this" in notes
    assert "Carried along." in notes


def test_a_sample_without_an_address_is_not_called_unmapped(reader):
    recording = Recording(["offcpu-time"])
    recording.thread(1, "sleep")
    recording.bare_sample()
    recording.save(reader.folder / "perf.data")
    assert report(reader)["notes"] == []

    recording.sample("main", 2)
    recording.thread(2, "stray")
    recording.sample("main", tid=2)
    del recording.records[-2]  # its mapping
    recording.save(reader.folder / "perf.data")
    assert report(reader)["notes"] == [
        "25.0% of the samples are at no address that the recording maps."]


def test_fits_a_terminal(reader):
    recording = Recording(command="./app " + "word " * 40)
    long_name = "std::vector<" + "std::pair<int, long>, " * 8 + "char>::push_back"
    recording.sample(["main", long_name], 100)
    for number in range(60):
        recording.sample(f"main;f{number}")
    recording.save(reader.folder / "perf.data")
    assert "\x1b[" in on_terminal(reader, "report")
    plain = on_terminal(reader, "report", env={"NO_COLOR": "1"})
    assert "\x1b" not in plain and max(map(len, plain.splitlines())) <= 80
    assert "std::vector<...>::push_back" in plain and "and 22 more" in plain
    assert long_name in on_terminal(reader, "report", "--full-names")
    piped = reader.tacho("report").stdout
    assert long_name in piped and "f59" in piped and "\x1b" not in piped
    assert sum(len(line) > 120 for line in piped.splitlines()) == 2  # the command and that name
    assert "add -o FILE" in on_terminal(reader, "report", "--format", "pprof")


def test_one_sample_is_singular(reader):
    recording = Recording()
    recording.sample("main")
    recording.save(reader.folder / "perf.data")
    assert "1 sample, 0 lost" in reader.tacho("report", "--stats").stdout
    assert "1 samples" not in reader.tacho("report", "--format", "svg").stdout


def test_header(app):
    only = app.tacho("report", "--header-only").stdout
    assert "# cmdline : ./app\n# event : name = cpu-clock\n" in only
    assert app.tacho("report", "--header").stdout == only + app.tacho("report").stdout
    assert app.tacho("script", "--header").stdout == only + app.tacho("script").stdout
    assert app.tacho("script", "--header", "--tid", 99).stdout == only


def test_a_tab_as_separator(app):
    for command in ["report"], ["diff", "perf.data", "perf.data"]:
        tabbed = app.tacho(*command, "-t", r"\t").stdout
        assert tabbed == app.tacho(*command, "-t", ";").stdout.replace(";", "\t")


def test_stats_do_not_ignore_an_event(app):
    assert "every event" in app.tacho("report", "--stats", "-e", "cpu-clock", status=2).stderr


def test_output_file(app):
    app.tacho("report", "-o", "stacks.folded")
    assert "helper;main 5\n" in (app.folder / "stacks.folded").read_text()
    app.tacho("report", "-i", "missing.data", "-o", "stacks.folded", status=1)
    assert "helper;main 5\n" in (app.folder / "stacks.folded").read_text()
    assert "would overwrite" in app.tacho("report", "-o", "./perf.data", status=2).stderr
    assert "No space left" in app.tacho("report", "-o", "/dev/full", status=1).stderr
    assert "No space left" in app.tacho("script", "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("words, message", [
    (["--sort", "symbl"], "Did you mean symbol?"),
    (["--time", "5"], "not a range of time"),
    (["--time", "2,1"], "not a range of time"),
    (["--time", "20-10ms"], "not a range of time"),
    (["--time", "10%-200"], "not a range of time"),
    (["--time", "10%/11"], "not a range of time"),
    (["--pid", "me"], "not a list of ids"),
    (["--slowest", "0"], "above 0"),
    (["--tree", "top", "--format", "json"], "only as tables"),
    (["--sort", "comm", "--format", "svg"], "only as a table"),
    (["--symfs", "nowhere"], "not a folder"),
    (["--kallsyms", "nothing"], "No such file"),
    (["-g", "fractal"], "no 'fractal' call graph"),
    (["--format", "svg", "--percent-limit", "1"], "--percent-limit does not apply"),
    (["--format", "pprof", "--show-total-period"], "--show-total-period does not apply"),
    (["--format", "html", "-n"], "-n does not apply"),
    (["--stats", "--no-children"], "--no-children does not apply to --stats"),
    (["--source", "main", "--children"], "--children does not apply to --source"),
    (["--children", "--no-children"], "choose one"),
    (["--header-only", "--tree", "top"], "choose one"),
    (["--format", "folded", "-n", "--show-total-period"], "one number"),
    (["--gtk"], "profile.html"),
    (["--tui"], "needs a terminal"),
])
def test_bad_usage(app, words, message):
    assert message in app.tacho("report", *words, status=2).stderr
