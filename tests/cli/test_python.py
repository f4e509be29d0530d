"""Python frames, on the distribution's CPython and those that scripts/conda-packages installs."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import record_tools
from record_tools import cue, perf, record, start_record, under, wait_for_samples, written

SOURCE = Path(__file__).resolve().parents[2]
KNOWN = SOURCE / "tests" / "workloads" / "python" / "known.py"
SYSTEM = Path("/usr/bin/python3")
LATER = {path.parts[-3]: path for path in sorted(SOURCE.glob("build-conda/python-*/bin/python3"))}
UNKNOWN = "[unknown Python code]"
# A batch thread never takes the CPU from another, so that tacho reads long after each sample.
LATE = ["chrt", "--batch", "0", "tacho", "record", "-e", "cpu-clock", "-F4000", "chrt", "-o", "0"]


def ask(python, expression):
    return json.loads(subprocess.check_output(
        [python, "-c", f"import json, sys, sysconfig; print(json.dumps({expression}))"]))


def readable(python):
    if not python.exists() or not [3, 11] <= ask(python, "sys.version_info[:2]") <= [3, 14]:
        pytest.skip(f"{python} is not CPython 3.11 to 3.14")
    return python


@pytest.fixture
def system():
    return readable(SYSTEM)


@pytest.fixture(params=["system", *(LATER or ["later"])])
def python(request):
    if request.param == "later":
        pytest.skip("no later CPython: scripts/conda-packages python=3.14 gets one")
    return readable(LATER.get(request.param, SYSTEM))


def known(shell, python, *words):
    if shell.run("test", "-x", python, status=None).returncode:
        pytest.skip(f"{python} is out of this user's reach")
    return [python, shutil.copy(KNOWN, shell.folder), *words]


def stacks(shell, *words):
    """On a busy machine some are inferred, and those must be right too."""
    counts = Counter()
    for stack, count in record_tools.stacks(shell, *words).items():
        counts[tuple(name for name in stack if name != "[inferred]")] += count
    return counts


def run(shell, python, *words):
    record(shell, "-F4000", *known(shell, python, *words))
    return stacks(shell)


def check_shares(counts):
    shares = [under(counts, "<module>", "main", "shares", name)
              for name in ("sixty", "twenty_five", "fifteen")]
    total = under(counts, "shares")
    assert total > 0.8 * sum(counts.values())
    assert [100 * share / total for share in shares] == pytest.approx([60, 25, 15], abs=3)


def callers(counts, function):
    return {stack[i - 1] for stack in counts for i, name in enumerate(stack)
            if name == function} - {UNKNOWN}


def line_of(text):
    return 1 + next(i for i, line in enumerate(KNOWN.read_text().splitlines()) if text in line)


# Where a user's readings come late, each stands in for many samples, and the shares are coarser.
@pytest.mark.alone
def test_shares_of_a_launched_program(anyone, python):
    check_shares(run(anyone, python, "shares", 1.5))


@pytest.mark.alone
def test_shares_of_an_attached_program(anyone, python):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if anyone.uid and scope.exists() and int(scope.read_text()):
        pytest.skip("kernel.yama.ptrace_scope keeps users out of their own processes")
    with anyone.start(*known(anyone, python, "shares", 1.5, 1000, "cue")) as program:
        assert program.stdout.readline() == "ready\n"
        with start_record(anyone, "-F4000", "-p", program.pid, "--", "sh", "-c",
                          "echo; cat") as recorder:
            recorder.stdout.readline()
            cue(program)
            messages = recorder.communicate(timeout=120)[1]
    assert written(messages), messages
    check_shares(stacks(anyone))


def test_late_readings_mix_nothing_up(user, python):
    user.run(*LATE, *known(user, python, "apart", 0.4, 4000))
    counts = stacks(user)
    native = {stack: count for stack, count in counts.items() if "deflate" in stack}
    assert under(native, "squeeze", "deflate") > 0.9 * sum(native.values()) > 100
    assert callers(counts, "deflate") == {"squeeze"}
    assert under(counts, "spin") > 50
    assert callers(counts, "spin") | callers(counts, "squeeze") <= {"apart"}


def test_native_frames_join_and_the_interpreter_is_folded(sh, python):
    counts = run(sh, python, "serve", 0.3, 20000)
    assert under(counts, "<module>", "main", "serve", "squeeze", "deflate") > 0.9 * under(
        counts, "serve") > 500
    assert not any("serve" in stack and "_PyEval_EvalFrameDefault" in stack for stack in counts)
    unfolded = stacks(sh, "--interpreter")
    assert under(unfolded, "serve", "squeeze", "_PyEval_EvalFrameDefault") > 500
    assert sum(unfolded.values()) == sum(counts.values())


def test_a_function_is_annotated_by_its_lines(sh, system):
    record(sh, *known(sh, system, "shares", 0.2, 20000))
    done = sh.tacho("annotate", "spin")
    assert re.search(r"^ *[\d.]+% +known.py:17 +total \^= 1", done.stdout, re.M), done.stdout
    assert "Address" not in done.stdout and "addresses" not in done.stderr
    assert not re.search(r"0x\w+ +spin", sh.tacho("report", "--sort", "addr").stdout)
    assert "Hot loop" in sh.tacho("annotate", "_PyEval_EvalFrameDefault", "--interpreter").stdout
    assert "--interpreter" in sh.tacho("annotate", "PyNo_Such", status=1).stderr


def test_generators_coroutines_classes_and_callbacks(sh, python):
    counts = run(sh, python, "kinds", 0.6)
    through_c = "Grid.größe.<locals>.<lambda>"
    for frames in (("kinds", "Grid.__init__", "spin"), ("kinds", "Grid.größe", through_c, "spin"),
                   ("kinds", "relay", "produce", "spin"), ("handle", "fetch", "spin")):
        assert under(counts, *frames) > 200, frames
    assert callers(counts, "spin") <= {"Grid.__init__", through_c, "produce", "fetch"}


@pytest.mark.parametrize("how", ["threads", "forks"])
def test_each_thread_and_worker_has_its_own_frames(sh, python, how):
    counts = run(sh, python, how, 0.5)
    for side, callee in ("left", "sixty"), ("right", "fifteen"):
        assert under(counts, side, callee, "spin") > 700
        assert callers(counts, callee) == {side}
    text = sh.tacho("script", "-F", "tid,ip,sym").stdout
    tids = [{block.split()[0] for block in text.split("\n\n") if f" {side}\n" in block}
            for side in ("left", "right")]
    assert len(tids[0]) == len(tids[1]) == 1 and tids[0] != tids[1]


def test_short_threads_have_their_frames(root, system):
    record(root, *known(root, system, "requests", 1, 2000))
    counts = stacks(root)
    assert under(counts, "Thread.run", "sixty", "spin") > 10 * under(counts, UNKNOWN)
    assert under(counts, "Thread.run", "sixty", "spin") > 200


def test_waits_have_their_frames(root, system):
    program = "import time\ndef nap(): time.sleep(0.002)\nfor _ in range(50): nap()"
    record(root, "--off-cpu", system, "-c", program)
    counts = stacks(root, "-e", "offcpu-time")
    assert under(counts, "<module>", "nap") > 0.9 * under(counts, "clock_nanosleep") > 0


def test_a_lookout_does_not_keep_waking_itself(root, system):
    program = """import glob, os, time
while time.process_time() < 0.2: pass
for task in glob.glob(f"/proc/{os.getppid()}/task/*"):
    if "lookout" in open(f"{task}/comm").read():
        print(open(f"{task}/status").read().split("voluntary_ctxt_switches:")[1].split()[0])"""
    done = root.tacho("record", "-a", "-e", "context-switches", "-c", 1, system, "-c", program)
    assert all(int(wakes) < 1000 for wakes in done.stdout.split())


def test_a_process_in_a_pid_namespace(root, system):
    if root.run("unshare", "-pf", "true", status=None).returncode:
        pytest.skip("this machine makes no PID namespaces")
    record(root, "-F4000", "unshare", "-pf", *known(root, system, "threads", 0.2))
    assert under(stacks(root), "left", "sixty", "spin") > 250


def test_code_at_a_reused_address_has_its_own_name(sh, python):
    counts = run(sh, python, "reborn", 0.4)
    assert callers(counts, "fifteen") == {"aaa"} and callers(counts, "twenty_five") == {"bbb"}


def test_deep_stacks_are_whole_or_marked(sh, system):
    record(sh, *known(sh, system, "deep", 0.4))
    counts = stacks(sh)
    assert under(counts, "main", "deep", *["descend"] * 901, "right") > 100
    cut = [stack for stack in counts if stack.count("descend") > 3000 and "right" in stack]
    assert cut and all(stack[1:3] == ("[truncated]", "descend") for stack in cut)


@pytest.mark.alone
def test_views_and_the_focus_go_by_short_names(sh, python):
    run(sh, python, "kinds", 0.3)
    assert "kinds" in sh.tacho("report", "--callers", "größe").stdout
    source = sh.tacho("report", "--source", "spin").stdout
    assert re.search(rf"% +{line_of('the hot line')} .*the hot line", source), source
    lines = sh.tacho("script", "-F", "ip,sym,srcline").stdout
    assert set(re.findall(r" produce\n +(\S+)\n.* relay", lines)) >= {
        f"known.py:{line_of('yield spin')}"}
    messages = record(sh, "-F4000", "--function", "größe", "--function", "known.py:produce",
                      *known(sh, python, "kinds", 0.3))
    assert "größe" not in messages and "produce" not in messages
    counts = stacks(sh)
    parts = under(counts, "Grid.größe"), under(counts, "produce")
    assert min(parts) > 100 and sum(parts) == sum(counts.values())


def test_the_recording_carries_the_names_and_perf_opens_it(sh, system):
    command = known(sh, system, "serve", 0.2, 20000)
    samples = written(record(sh, *command))
    piped = sh.run("sh", "-c", 'tacho record -o - "$@" | tacho report -i - --format folded', "sh",
                   *command).stdout
    assert ";serve;squeeze;deflate" in piped
    os.remove(command[1])
    assert under(stacks(sh), "serve", "squeeze", "deflate") > 100
    assert len(perf(sh, "script", "-G", "-F", "ip").splitlines()) == samples
    assert "deflate" in perf(sh, "report", "--stdio")


def test_a_recorder_that_is_killed_leaves_the_names(sh, system):
    with sh.start(*known(sh, system, "shares", 100, 1000, "cue")) as program:
        program.stdout.readline()
        program.stdin.write("\n")
        program.stdin.flush()
        with start_record(sh, "-p", program.pid) as recorder:
            wait_for_samples(sh)
            recorder.kill()
        program.kill()
    assert under(stacks(sh), "sixty", "spin")


def test_memory_that_may_not_be_read_gets_a_note(user, system):
    """A process that is not dumpable is out of its owner's reach."""
    program = ("import ctypes, os, time\nctypes.CDLL(None).prctl(4, 0)\n"
               "if os.fork(): os.wait()\nelse:\n    while time.process_time() < 0.2: pass")
    messages = record(user, system, "-c", program)
    assert "lack Python frames: this user may not read" in messages


def includes(python):
    folder = Path(ask(python, "sysconfig.get_path('include')"))
    if not (folder / "Python.h").exists():
        pytest.skip(f"the headers of {python} are not installed")
    return f"-I{folder}"


def test_a_program_that_embeds_libpython(sh, system):
    library = "{}/{}".format(*ask(system, "sysconfig.get_config_vars('LIBDIR', 'LDLIBRARY')"))
    sh.run("cc", includes(system), KNOWN.with_name("host.c"), library, "-o", "host")
    record(sh, "-F4000", "./host", *known(sh, system, "serve", 0.2, 20000)[1:])
    assert under(stacks(sh), "host_python", "<module>", "main", "serve", "squeeze", "deflate") > 500


def test_the_layout_is_that_of_the_headers(sh, python):
    sh.run("cc", "-shared", "-fPIC", includes(python), f"-I{SOURCE}/src", f"-I{SOURCE}/lib",
           KNOWN.with_name("layout.c"), SOURCE / "src/stack/python_layout.c", "-o", "layout.so")
    done = sh.run(python, "-c", "import ctypes; ctypes.PyDLL('./layout.so').compare_layouts()")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert len(rows) > 20 and [row for row in rows if row[1] != row[2]] == []


def test_other_programs_get_no_lookouts(sh):
    done = sh.tacho("record", "sh", "-c", "i=0; while [ $((i += 1)) -lt 50000 ]; do :; done; "
                    "cat /proc/$PPID/task/*/comm")
    assert "tacho-drain" in done.stdout and "lookout" not in done.stdout


def test_stacks_pass_the_trampolines_of_x_perf(sh, python):
    if not ask(python, "sysconfig.get_config_var('PY_HAVE_PERF_TRAMPOLINE')"):
        pytest.skip(f"{python} has no -X perf")
    script = known(sh, python, "serve", 0.3, 20000)[1:]
    done = sh.tacho("record", "-F4000", "sh", "-c", 'echo $$; exec "$@"', "sh", python,
                    "-X", "perf", *script)
    os.remove(f"/tmp/perf-{int(done.stdout)}.map")
    counts = stacks(sh)
    assert under(counts, "<module>", "main", "serve", "squeeze", "deflate") > 1000
    assert under(counts, "[truncated]") < 0.01 * sum(counts.values())
    assert any("py::serve:" in name for stack in stacks(sh, "--interpreter") for name in stack)
    sh.tacho("record", "--call-graph", "dwarf,32768", "sh", "-c", 'echo $$ >pid; exec "$@"', "sh",
             python, "-X", "perf", *script)
    try:
        counts = stacks(sh)
    finally:
        os.remove(f"/tmp/perf-{int((sh.folder / 'pid').read_text())}.map")
    assert under(counts, "Py_BytesMain") > 0.9 * under(counts, "deflate") > 100
