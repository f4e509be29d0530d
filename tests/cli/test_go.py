"""Go programs, whose runtime makes, moves and switches stacks by itself.

TACHO_TEST_GO names further `go` commands to build them with, with colons between."""

import functools
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from record_tools import cue, record, stacks, start_record, under, wait_for_samples
from stat_tools import faults, stat

SOURCES = Path(__file__).resolve().parents[1] / "workloads/go"
COMPILERS = ["go", *filter(None, os.environ.get("TACHO_TEST_GO", "").split(":"))]
STRIPPED, PIE = "-ldflags=-s -w", "-buildmode=pie"
ROOTS = {"runtime.goexit", "runtime.mstart", "runtime.mcall", "runtime.morestack", "runtime.rt0_go"}


def run_go(programs, go, *words, cgo=False):
    if not shutil.which(go):
        pytest.skip(f"{go} is not installed")
    return subprocess.run([go, *map(str, words)], cwd=programs, check=True, text=True,
                          stdout=subprocess.PIPE, env={
        **os.environ, "GOCACHE": os.environ.get("GOCACHE", str(programs / "go-cache")),
        "GOPATH": str(programs / "go"), "CGO_ENABLED": str(int(cgo)), "CC": "cc",
        "GOTOOLCHAIN": "local", "GOPROXY": "off"}).stdout


@functools.cache
def build(programs, go, name, *flags):
    program = programs / f"{name}-{COMPILERS.index(go)}-{len(''.join(flags))}"
    run_go(programs, go, "build", "-o", program, *flags, SOURCES / f"{name}.go",
           cgo=name == "calls_c")
    return program


@pytest.fixture(params=COMPILERS)
def go(request):
    return request.param


@pytest.fixture
def program(programs):
    return build(programs, "go", "goroutines")


def through(counts, function):
    return Counter({stack[1:]: count for stack, count in counts.items() if function in stack})


def assert_called_by(counts, function, *chain, at_least=0.97):
    """Whole stacks lead through the chain to nearly all the samples under a function."""
    found = through(counts, function)
    whole = Counter({stack: count for stack, count in found.items() if stack[0] in ROOTS})
    assert found.total() >= 10 and under(whole, *chain) >= at_least * found.total(), found


@pytest.mark.parametrize("flags", [(), (STRIPPED,), (STRIPPED, PIE)], ids=" ".join)
def test_stacks_are_whole_on_each_of_the_runtimes_stacks(anyone, programs, go, flags):
    record(anyone, "-F", "4000", build(programs, go, "goroutines", *flags))
    counts = stacks(anyone)
    assert_called_by(counts, "main.mix", "main.worker", *["main.descend"] * 201, "main.leaf",
                     "main.mix")
    assert_called_by(counts, "time.Now", "runtime.main", "main.main", "main.askTheTime", "time.Now")
    clock = through(counts, "time.now") + through(counts, "runtime.nanotime1")
    assert under(clock, "[truncated]") <= 0.03 * clock.total(), clock
    assert_called_by(counts, "runtime.gcBgMarkWorker.func2", "runtime.gcBgMarkWorker",
                     "runtime.systemstack", "runtime.gcBgMarkWorker.func2")
    assert_called_by(counts, "runtime.gosched_m", "runtime.mcall", "runtime.gosched_m")


@pytest.mark.parametrize("flags", [(), (STRIPPED, PIE)], ids=" ".join)
def test_stacks_are_whole_through_calls_of_c(anyone, programs, go, flags):
    # Frames that are read from the process need it to last until the recorder has caught up.
    with start_record(anyone, "-F", "4000", build(programs, go, "calls_c", *flags)) as recorder:
        wait_for_samples(anyone)
        deadline = time.monotonic() + 60
        while under(stacks(anyone), "main.callClobbering") < 100:
            assert time.monotonic() < deadline
        cue(recorder)
    counts = Counter()
    for stack, count in stacks(anyone, "--no-inline").items():
        counts[tuple(frame for frame in stack if frame != "[inferred]")] += count
    in_c = through(counts, "runtime.asmcgocall")
    plain, clobbering = (under(in_c, "main.main", f"main.call{name.title()}", f"main._Cfunc_{name}",
                               "runtime.cgocall", "runtime.asmcgocall")
                         for name in ("plain", "clobbering"))
    assert min(plain, clobbering) >= 10 and plain + clobbering >= 0.9 * in_c.total(), in_c
    assert_called_by(counts, "main.calledBack", "main.main", "main.callBack",
                     "main._Cfunc_call_back", "runtime.cgocall")


def test_a_stripped_program_has_lines_and_inlined_functions(sh, programs, go):
    record(sh, build(programs, go, "goroutines", STRIPPED))
    lines = (SOURCES / "goroutines.go").read_text().splitlines()
    call = 1 + next(i for i, line in enumerate(lines) if "the line in leaf" in line)
    loop = 1 + lines.index("func mix(count int) {") + 1
    text = sh.tacho("script", "-F", "ip,sym,dso,srcline").stdout
    found = re.findall(r"main\.mix \(inlined\)\s+goroutines\.go:(\d+)\s+\w+ main\.leaf \S+\s+"
                       r"goroutines\.go:(\d+)", text)
    assert len(found) >= 5, text[:2000]
    assert all(int(inner) in (loop, loop + 1) and int(outer) == call for inner, outer in found)


def test_a_server_has_the_shares_that_gos_own_profiler_gives(sh, programs):
    server = build(programs, "go", "server", STRIPPED)
    pid = sh.tacho("record", "-e", "cpu-clock", server, 8000, "own.pprof").stdout.strip()
    counts = stacks(sh, "--pid", pid)
    assert under(counts, "[truncated]") + under(counts, "[inferred]") <= 0.01 * counts.total()

    top = run_go(programs, "go", "tool", "pprof", "-top", "-unit=ms", sh.folder / "own.pprof")
    own_samples = float(re.search(r"of (\d+)ms total", top)[1]) / 10
    for function in "main.handle", "main.makeItems", "main.sortItems", "main.digest", "time.Now":
        own = float(re.search(rf"([\d.]+)%\s+{function}$", top, re.M)[1]) / 100
        error = (0.25 / own_samples) ** 0.5
        assert abs(under(counts, function) / counts.total() - own) <= 0.03 + 3 * error, function


def test_calls_are_not_followed(sh, program):
    refusal = sh.tacho("stat", "--function", "main.leaf", program, status=125).stderr
    assert "Go moves them" in refusal and "--start-at" in refusal


def test_a_function_goes_by_its_short_name(sh, programs):
    record(sh, "--function", "leaf", build(programs, "go", "goroutines", STRIPPED))
    counts = stacks(sh)
    assert under(counts, "main.leaf") == counts.total() > 0


@pytest.mark.parametrize("flags", [(), (STRIPPED,)], ids=" ".join)
def test_functions_switch_the_gate(anyone, programs, flags):
    program = build(programs, "go", "goroutines", *flags)
    result = stat(anyone, "-e", "page-faults", "--start-at", "main.touchPages",
                  "--stop-at", "main.askTheTime", program)
    assert 1000 <= faults(result) <= 1050
