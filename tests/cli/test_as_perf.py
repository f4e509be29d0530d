"""Called as perf, the program has perf's defaults, text and exit statuses."""

import json
import os
import re
import shutil
import signal

import pytest
from conftest import BUILD, NOBODY
from recordings import Recording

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
    words = ["stat", "-e", "task-clock,page-faults", *options, "sleep", "0.1"]

    def layout(perf):
        return shape(anyone.run(perf, *words, env={"LC_ALL": "C"}).stderr)
    # perf prints no interval if the command has ended by its first look.
    assert layout(link) in (layout("perf") for _ in range(5))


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


def test_stat_counts_every_thread_with_all_cpus(root, link):
    root.need("unshare")
    alone = ["unshare", "-pf", "--mount-proc"]
    if root.run(*alone, "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    done = root.run(*alone, "sh", "-c", '"$@"; exit', "sh", link, "stat", "-x,", "-a",
                    "--per-thread", "-e", "page-faults:u", root.workload("report_lines"))
    counts = dict(line.split(",")[:2] for line in done.stderr.splitlines())
    assert counts.pop("sh-1") and 400 < int(*counts.values()) < 5000


def test_the_names_that_list_prints_serve_as_arguments(sh, link):
    assert "CPUs_utilized" in sh.run(link, "list", "--raw-dump", "metrics").stdout.split()
    assert "CPUs_utilized" in sh.run(link, "stat", "-M", "CPUs_utilized", "true").stderr
    groups = sh.run(link, "list", "--raw-dump", "metricgroups").stdout.split()
    assert groups.count("branches") == 1 and "branch_MPKI" not in groups
    assert re.search(r"^  page-faults OR faults +\[Software event\]$",
                     sh.run(link, "list", "sw").stdout, re.M)


def table(text):
    """A report without its advice, and with single spaces, as widths depend on hidden rows."""
    return [re.sub(r"\.{3,}", "...", " ".join(line.split())) for line in text.splitlines()
            if "--header" not in line and "(Tip: " not in line and line.strip("# ")]


@pytest.mark.parametrize("options", [
    "", "-n --show-total-period", "--sort dso", "--sort pid", "--sort sym -t ;", "-q",
    "-F overhead,sample,sym", "--dsos report_lines", "--comms report_lines --symbols holder"])
def test_report_has_perfs_table(sh, link, options):
    sh.need("perf")
    sh.run("perf", "record", "-N", "-B", "--no-bpf-event", "-o", "perf.data", "-e", "page-faults:u",
           "-c", "1", sh.workload("report_lines"))
    ours, theirs = (table(sh.run(perf, "report", "--stdio", "--percent-limit", "50",
                                 *options.split()).stdout) for perf in (link, "perf"))
    assert ours == theirs and any("%" in line for line in ours)


@pytest.mark.parametrize("option", ["--pid", "--tid"])
def test_a_threads_share_is_of_all_samples(reader, link, option):
    recording = Recording()
    for tid, count in (1, 1), (2, 3):
        recording.thread(tid, f"app{tid}")
        recording.sample("main", count, tid=tid)
    recording.save(reader.folder / "perf.data")
    text = reader.run(link, "report", "-q", "--no-children", "-g", "none", option, "2").stdout
    assert text.split() == ["75.00%", "app2", "app", "[.]", "main"]


@pytest.fixture
def calls(reader):
    recording = Recording()
    recording.sample("main;parse;libc`read", 6)
    recording.sample("main;solve;libc`read", 1)
    recording.sample("main;solve", 3)
    recording.save(reader.folder / "perf.data")
    return reader


@pytest.mark.parametrize("options, text", [
    ("-S main", """
   100.00%     0.00%  app      app
            |
            ---main
               |
               |--60.00%--parse
               |          read
               |
                --40.00%--solve
                          |
                           --10.00%--read"""),
    ("--no-children -d libc", """
    70.00%  app      [.] read
            |
            ---read
               |
               |--60.00%--parse
               |          main
               |
                --10.00%--solve
                          main"""),
    ("--no-children -s sym -g folded,20,caller,count", """
    70.00%  [.] read
6 main;parse;read
    30.00%  [.] solve
3 main;solve"""),
    ("-s sym -g none -d app", """
   100.00%     0.00%  [.] main
    60.00%     0.00%  [.] parse
    40.00%    30.00%  [.] solve""")], ids=["callees", "callers", "folded", "none"])
def test_report_draws_perfs_graphs(calls, link, options, text):
    printed = calls.run(link, "report", "-q", *options.split()).stdout
    assert "".join(f"\n{line.rstrip()}" for line in printed.splitlines() if line) == text


def test_report_keeps_tachos_other_formats(calls, link):
    for options in ["--format", "csv"], ["--tree", "top"], ["--format", "folded"]:
        assert calls.run(link, "report", *options).stdout == calls.tacho("report", *options).stdout


@pytest.mark.parametrize("options, has_cpu", [([], False), (["--sample-cpu"], True)])
def test_script_shows_the_cpu_only_on_request(anyone, link, options, has_cpu):
    anyone.run(link, "record", "-e", "page-faults", "-c", "1", *options, "true")
    assert bool(re.search(r" \[\d+\] ", anyone.run(link, "script").stdout)) == has_cpu


def test_a_pipe_comes_before_perf_data(calls, link):
    piped = Recording()
    piped.sample("main;piped")
    (calls.folder / "piped").write_bytes(piped.as_pipe())
    for command in "script", "report":
        assert "piped" in calls.run("sh", "-c", f"cat piped | {link} {command}").stdout
        assert "parse" in calls.run("sh", "-c", f"{link} {command} <piped").stdout
        assert "parse" in calls.run("sh", "-c", f"true | tacho {command}").stdout


def test_the_command_lines_of_jmh_perfasm(anyone, link):
    anyone.run(link, "record", "--count", "1", "--event", "page-faults:u", "--output", "a.perfbin",
               anyone.workload("report_lines"))
    done = anyone.run(link, "script", "--fields", "time,event,ip,sym,dso", "--input", "a.perfbin")
    lines = [re.fullmatch(r" *[\d.]+: +page-faults:u: +[0-9a-f]+ (.*) \(.*\)", line)
             for line in (done.stdout + done.stderr).splitlines()]
    assert all(lines) and [line[1] for line in lines].count("holder") == 400


@pytest.mark.parametrize("options", [
    "--call-graph dwarf,64000 -g -z=3",
    "--call-graph dwarf,8192 --switch-events --aio -z --sample-cpu --mmap-pages 128K"],
    ids=["cargo-flamegraph", "hotspot"])
def test_the_command_lines_of_other_clients(anyone, link, options):
    anyone.run(link, "record", "-o", "out", "-e", "page-faults:u", "-c", "100", *options.split(),
               anyone.workload("report_lines"))
    text = anyone.run(link, "script", "--force", "--no-inline", "-i", "out").stdout
    assert len(re.findall(r" holder\+.*\n.* main\+", text)) >= 2


@pytest.mark.parametrize("invoker, content, owner", [
    ({"PKEXEC_UID": str(NOBODY)}, "", NOBODY), ({"SUDO_UID": str(NOBODY)}, "", NOBODY),
    ({"SUDO_UID": "1"}, "", 0), ({}, "", 0), ({"SUDO_UID": str(NOBODY)}, "earlier", 0)])
def test_hotspots_empty_file_keeps_its_owner(root, link, invoker, content, owner):
    file = root.folder / "out"
    file.write_text(content)
    os.chown(file, NOBODY, NOBODY)
    root.run(link, "record", "-o", file, "-e", "page-faults", "-c", "1", "true",
             env={"SUDO_UID": "", "PKEXEC_UID": "", **invoker})
    assert (file.stat().st_uid, file.stat().st_mode & 0o777) == (owner, 0o600)
