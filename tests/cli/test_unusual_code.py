"""Stacks and names of native code that is out of the ordinary."""

import json
import platform
import re
import shutil
from pathlib import Path

import pytest
from record_tools import number
from test_stacks import PLAIN, assert_mostly, own_copy, record, report, share

SOURCES = Path(__file__).parents[1] / "workloads"
CHAINS = ["-D_GNU_SOURCE", "-O2", "-fno-optimize-sibling-calls", SOURCES / "stacks" / "chains.c"]
MARKS = r"\[(truncated|inferred)\]"

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def build(sh, compiler, *words):
    sh.need(compiler)
    sh.run(compiler, "-o", "program", *words)
    return sh.folder / "program"


def newest(*patterns):
    found = sorted(path for pattern in patterns for path in Path("/usr").glob(pattern))
    if not found:
        pytest.skip(f"{Path(patterns[0]).name} is not installed")
    return found[-1]


def assert_plainly_whole(sh, pattern):
    stacks, _ = report(sh)
    assert share(stacks, pattern) > 0.8 and share(stacks, MARKS) < 0.03, stacks


@pytest.mark.parametrize("case, chain", [
    ("plain", "_start;.*;main;plain;middle;count_down"),
    ("generated", r"_start;.*;main;generated;plain;middle;\[unknown\]"),
    ("makecontext", r"[^;]+;fiber_main;plain;middle;count_down"),
    ("zero", "fiber_main;plain;middle;count_down"),
    ("function", "generated;fiber_main;plain;middle;count_down"),
    ("trampoline", "start_by_call;fiber_main;plain;middle;count_down"),
])
def test_frameless_leaves_and_fibers(anyone, case, chain):
    record(anyone, anyone.workload("unusual"), case, 200)
    stacks, _ = report(anyone)
    if case == "generated":  # which can be read only while its process lives
        chain = chain.replace("middle;", r"middle;(\[inferred\];)?")
    assert share(stacks, f"^unusual;{chain}") > 0.8, stacks
    assert not share(stacks, r"plain;(count_down|\[unknown\])")


@pytest.mark.parametrize("options", [[], ["-static"], ["-static", "-s"]], ids=str)
@pytest.mark.parametrize("case, chain", [
    ("plain", f"_start;.*{PLAIN}"),
    ("vdso", "_start;.*main;ask_the_time;.*clock_gettime"),
    ("signal", "_start;.*main;interrupted;.*;handler;outer;inner;spin"),
])
def test_musl(sh, options, case, chain):
    no_rules = ["-fno-asynchronous-unwind-tables"] * bool(options)
    record(sh, build(sh, "musl-gcc", *CHAINS, *options, *no_rules), case, 100)
    assert_plainly_whole(sh, "^program;" + (r"(\[unknown\];){3}" if "-s" in options else chain))


@pytest.mark.parametrize("options", [[], ["-static"]], ids=str)
def test_a_thread_of_musl_has_a_root(sh, options):
    program = build(sh, "musl-gcc", "-D_GNU_SOURCE", "-O2", "-fno-optimize-sibling-calls",
                    SOURCES / "stacks" / "unusual.c", *options)
    record(sh, program, "serve", 400)
    stacks, _ = report(sh)
    assert share(stacks, r"^program;[^;]+;[^;]+;handle_request;middle") > 0.05
    assert share(stacks, MARKS) < 0.03, stacks


@on_x86_64
@pytest.mark.parametrize("options, case, chain", [
    ([], "plain", f"_start;.*;{PLAIN}"),
    (["-static", "-DSTATIC"], "plain", f"_start;.*;{PLAIN}"),
    ([], "vdso", "_start;.*;main;ask_the_time;.*clock_gettime"),
    ([], "signal", "_start;.*;main;interrupted;.*;handler;outer;inner;spin"),
], ids=str)
def test_32_bit_programs(sh, options, case, chain):
    if not list(Path("/usr/lib/gcc").glob("*/*/32/libgcc.a")):
        pytest.skip("gcc's 32-bit libraries are not installed")
    program = build(sh, "cc", "-m32", *CHAINS, *options, "-idirafter",
                    "/usr/include/x86_64-linux-gnu")
    record(sh, program, case, 200)
    assert_plainly_whole(sh, f"^program;{chain}")


@on_x86_64
def test_a_binary_that_bolt_rewrote(sh):
    bolt = newest("lib/llvm-*/bin/llvm-bolt", "bin/llvm-bolt")
    build(sh, "cc", *CHAINS, "-Wl,-q")
    (sh.folder / "profile").write_text("no_lbr\n1 main 0 1000\n")
    sh.run(bolt, "program", "-o", "bolted", "--data=profile")
    record(sh, "./bolted", "plain", 100)
    assert_plainly_whole(sh, f"^bolted;_start;.*;{PLAIN}")
    # Only the table tells where the functions of a stripped binary start.
    content = (sh.folder / "bolted").read_bytes()
    for name in b"inner", b"spin":
        content = content.replace(name + b"\0", b"\0" * (len(name) + 1))
    (sh.folder / "bolted").write_bytes(content)
    record(sh, "./bolted", "plain", 100)
    assert_mostly(sh, r";outer;bolted\+0x\w+;bolted\+0x\w+")


@pytest.mark.parametrize("compiler, version", [("gcc", 4), ("clang", 4), ("clang", 5)])
def test_a_package_of_split_dwarf(sh, compiler, version):
    sh.need("llvm-dwp")
    units = [SOURCES / "stacks" / "plugin.c", SOURCES / "report" / "report_lines.c"]
    options = ["-O2", f"-gdwarf-{version}", "-D_GNU_SOURCE", "-DNAME=unused", "-DSIZE=8"]
    seen = []
    for split in [], ["-gsplit-dwarf"]:
        sh.need(compiler)
        sh.run(compiler, *options, *split, "-c", *units)
        build(sh, compiler, "plugin.o", "report_lines.o")
        if split:
            sh.run("llvm-dwp", "plugin.dwo", "report_lines.dwo", "-o", "program.dwp")
            sh.run("rm", "plugin.dwo", "report_lines.dwo")
        sh.tacho("record", "-e", "page-faults:u", "-c", 1, "./program")
        text = sh.tacho("report", "--format", "folded", "-S", "innermost,holder").stdout
        seen.append(text + sh.tacho("report", "-q", "--source", "holder", "-S", "innermost").stdout)
    assert ";holder;wrapper;innermost 300" in seen[0] and seen[0] == seen[1]


HUGE = "_start;.*;main;on_huge_pages;movable;plain;middle"


def test_text_that_moves_to_huge_pages(anyone):
    anyone.tacho("record", "-e", "cpu-clock", anyone.workload("unusual"), "huge", 200, input="")
    assert_plainly_whole(anyone, HUGE)


def test_text_that_had_moved_before_tacho_attached(anyone):
    with anyone.start(anyone.workload("unusual"), "huge", 100000) as program:
        try:
            assert program.stdout.readline() == "moved\n"
            program.stdin.close()
            anyone.tacho("record", "-e", "cpu-clock", "-p", program.pid, "--timeout", 400)
        finally:
            program.kill()
    assert_plainly_whole(anyone, HUGE)


def test_a_library_that_was_replaced_is_blamed_for_cut_stacks(user):
    library = shutil.copy(user.workload("plugin_200.so"), user.folder / "library.so")
    with user.start(user.workload("chains"), "dlopen", 100000, library) as program:
        try:
            while "library.so" not in Path(f"/proc/{program.pid}/maps").read_text():
                assert program.poll() is None
            Path(shutil.copy(user.workload("plugin_400.so"), user.folder / "new")).rename(library)
            done = user.tacho("record", "-e", "cpu-clock", "-p", program.pid, "--timeout", 300)
        finally:
            program.kill()
    messages = " ".join(done.stderr.split())
    if "truncated" in messages:
        assert re.search(r"because .* library\.so .*another build", messages)
    assert number(r"([\d.]+)% of stacks are whole", messages) < 10


def test_inferred_stacks_are_not_counted_as_whole(sh):
    messages = " ".join(record(sh, sh.workload("chains"), "altstack", 400).stderr.split())
    stacks, _ = report(sh)
    assert number(r"inferred frames complete ([\d,]+) more", messages) > stacks.total() * 0.3
    assert number(r"([\d.]+)% of stacks are whole", messages) < 70


def test_functions_have_the_names_that_programs_call_them_by(sh):
    (sh.folder / "a.c").write_text("#include <stdlib.h>\n int main(void) { for (int i = 0; "
                                   "i < 10000000; i++) { void *volatile p = malloc(9); free(p); }}")
    record(sh, build(sh, "cc", "-O1", "a.c"))
    rows = json.loads(sh.tacho("report", "--no-inline", "--format", "json").stdout)["rows"]
    names = {row["symbol"] for row in rows}
    assert {"free", "malloc", "__libc_start_main"} <= names
    assert not [name for name in names if "@GLIBC" in name]
    assert sh.tacho("report", "--callees", "__libc_start_main@@GLIBC_2.34").stdout


def test_a_notes_share_is_of_the_event_in_view(sh):
    program = own_copy(sh)
    sh.run("strip", program)
    sh.tacho("record", "-e", "cpu-clock:u,page-faults/period=1/u", program, "plain", 100)
    for event in "cpu-clock:u", "page-faults/period=1/u":
        document = json.loads(sh.tacho("report", "-e", event, "--format", "json").stdout)
        own = sum(row["self_percent"] for row in document["rows"] if row["dso"] == "program")
        told = re.findall(r"program lacks symbols for ([\d.]+)%", json.dumps(document["notes"]))
        assert own < 0.5 or abs(float(told[0]) - own) < 0.1


def test_source_lines_of_a_container_that_has_gone(root):
    if root.run("unshare", "-mpf", "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    script = "mount -t tmpfs none /tmp && cat >/tmp/p && chmod +x /tmp/p && /tmp/p signal 400"
    with open(root.workload("chains"), "rb") as program:
        root.tacho("record", "-e", "cpu-clock", "unshare", "-mpf", "sh", "-c", script,
                   stdin=program)
    assert ";interrupted;raise_with;" in root.tacho("report", "--format", "folded").stdout
    done = root.tacho("report", "--source", "spin")
    assert re.search(r"% +\d+ +(sink\+\+|for \(int i)", done.stdout) and not done.stderr
