"""Known call chains and their names, from `tacho record` to `tacho report`."""

import collections
import http.server
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

PLAIN = "main;through_library;outer;inner;spin"


def record(sh, *command, options=()):
    """Samples the clock: cycles start with a burst of samples, and are two events on hybrids."""
    return sh.tacho("record", "-e", "cpu-clock", "-F", "2000", *options, "--", *command)


def report(sh, *options, env=None):
    """The number of samples of each stack, and the notes."""
    done = sh.tacho("report", "--format", "folded", "--no-inline", *options,
                    env={"DEBUGINFOD_URLS": "", **(env or {})})
    stacks = collections.Counter()
    for line in done.stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[stack] += int(count)
    del stacks["[unsampled];[unsampled]"]
    return stacks, " ".join(done.stderr.split())


def share(stacks, pattern):
    return sum(n for stack, n in stacks.items() if re.search(pattern, stack)) / stacks.total()


def assert_mostly(sh, pattern, *options, at_least=0.8, env=None):
    stacks, _ = report(sh, *options, env=env)
    assert share(stacks, pattern) >= at_least, stacks


def own_copy(sh, workload="chains"):
    return Path(shutil.copy(sh.workload(workload), sh.folder / "program"))


def build_id(sh, path):
    return re.search(r"Build ID: (\w+)", sh.run("readelf", "-n", path).stdout)[1]


def split(sh, workload="chains", link=False):
    """A stripped ./program, and its debug file out of reach as ./kept/program.debug."""
    program, debug = own_copy(sh, workload), sh.folder / "kept" / "program.debug"
    debug.parent.mkdir()
    sh.run("objcopy", "--only-keep-debug", program, debug)
    sh.run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] * link), program)
    return program, debug


@pytest.mark.parametrize("workload, case, chain", [
    ("chains", "plain", f"^chains;_start;.*;{PLAIN}"),
    ("chains_static", "plain", f"^chains_static;_start;.*;{PLAIN}"),
    ("chains", "signal", "^chains;_start;.*;main;interrupted;.*;handler;outer;inner;spin"),
    ("chains", "vdso", r"^chains;_start;.*;main;ask_the_time;.*clock_gettime"),
    ("chains", "noreturn", "^chains;_start;.*;main;ends_in_a_call;never_returns;spin"),
])
def test_known_chains(anyone, workload, case, chain):
    record(anyone, anyone.workload(workload), case, 60)
    assert_mostly(anyone, chain)


@pytest.mark.parametrize("case, sampled, outer", [
    ("altstack", "handler;outer;inner;spin", r";main;interrupted_elsewhere;.*\[inferred\]"),
    ("thread", "untouched;spin", ";thread_main;"),
])
def test_a_cut_stack_is_completed_or_marked(anyone, case, sampled, outer):
    record(anyone, anyone.workload("chains"), case, 600)
    stacks, _ = report(anyone)
    assert share(stacks, sampled) > 0.9 and share(stacks, outer) > 0.3
    assert all(re.search(outer, stack) or ";[truncated];" in stack
               for stack in stacks if sampled in stack)


def test_libraries_at_one_address_keep_their_own_names(sh):
    record(sh, sh.workload("chains"), "dlopen", 60,
           sh.workload("plugin_200.so"), sh.workload("plugin_400.so"))
    for size in 200, 400:
        assert_mostly(sh, f"main;load_plugins;plugin_call;frame_of_{size};spin", at_least=0.3)


def test_jit_names_survive_an_exec_that_rewrites_the_map(anyone):
    chains = anyone.workload("chains")
    record(anyone, "sh", "-c", 'echo $$ >pid; exec "$@"', "sh",
           chains, "jit", 700, "first code", chains, "jit", 100, "second")
    os.unlink(f"/tmp/perf-{(anyone.folder / 'pid').read_text().strip()}.map")
    assert_mostly(anyone, "main;run_generated;first code;spin", at_least=0.7)
    assert_mostly(anyone, "main;run_generated;second;spin", at_least=0.07)


def test_a_jit_map_of_another_user_is_not_trusted(root):
    plant = 'echo $$ >pid; f=/tmp/perf-$$.map; echo "200000000 99 planted" >$f; chown 65534 $f'
    record(root, "sh", "-c", f'{plant}; exec "$@"', "sh", root.workload("chains"), "jit", 60)
    stacks, _ = report(root)
    os.unlink(f"/tmp/perf-{(root.folder / 'pid').read_text().strip()}.map")
    assert share(stacks, "run_generated;.*;spin") > 0.5 and not share(stacks, "planted")


def test_a_program_in_another_mount_and_pid_namespace(root):
    if root.run("unshare", "-mpf", "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    script = "mount -t tmpfs none /tmp && cat >/tmp/p && chmod +x /tmp/p && /tmp/p jit 600 inside"
    with open(root.workload("chains"), "rb") as program:
        root.tacho("record", "-e", "cpu-clock", "unshare", "-mpf", "sh", "-c", script,
                   stdin=program)
    assert_mostly(root, "^p;_start;.*;main;run_generated;inside;spin")


def test_a_program_that_deletes_itself(anyone):
    record(anyone, own_copy(anyone), "deleted", 600)
    assert_mostly(anyone, "_start;.*;main;delete_itself;outer;inner;spin")


@pytest.mark.parametrize("change, named", [("touch program", True), ("echo >program", False)])
def test_a_program_written_to_in_place(sh, change, named):
    own_copy(sh)
    record(sh, "sh", "-c", f"./program plain 500; {change}; sleep 0.1")
    stacks, _ = report(sh)
    assert share(stacks, "^program;") > 0.8 and bool(share(stacks, PLAIN)) == named


def test_stripped_code_is_grouped_by_function(sh):
    program, debug = split(sh)
    record(sh, program, "plain", 60)
    stacks, notes = report(sh, "-v")
    symbols = sh.run("nm", debug).stdout
    starts = [int(re.search(rf"(\w+) t {name}\n", symbols)[1], 16) for name in ("inner", "spin")]
    assert share(stacks, ";".join(rf"program\+{start:#x}" for start in starts)) > 0.8
    assert "stripped" in notes


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("has_build_id", [True, False])
def test_a_debug_link_is_followed_to_the_same_build_only(sh, folder, has_build_id):
    program, debug = split(sh, link=True)
    if not has_build_id:
        sh.run("objcopy", "--remove-section=.note.gnu.build-id", program)
    record(sh, program, "plain", 60)
    linked = sh.folder / folder / debug.name
    linked.parent.mkdir(exist_ok=True)
    shutil.copy(sh.workload("chains_protected"), linked)
    assert not share(report(sh)[0], "inner;spin")
    shutil.copy(debug, linked)
    assert_mostly(sh, PLAIN)


def test_rules_come_from_a_debug_file(sh):
    program, debug = split(sh, "chains_debug_frame", link=True)
    debug.rename(sh.folder / debug.name)
    record(sh, program, "plain", 60)
    assert_mostly(sh, f"_start;.*;{PLAIN}")


def test_symfs_holds_the_program_and_its_debug_file_by_build_id(sh):
    program, debug = split(sh)
    record(sh, program, "plain", 60)
    hexadecimal = build_id(sh, program)
    os.renames(program, f"{sh.folder}/root{program}")
    os.renames(debug, sh.folder / "root/usr/lib/debug/.build-id" / hexadecimal[:2]
               / f"{hexadecimal[2:]}.debug")
    assert_mostly(sh, PLAIN, "--symfs", "root")


def test_inlined_calls_in_a_file_shared_by_dwz(sh):
    sh.need("dwz")
    program = own_copy(sh)
    shutil.copy(program, sh.folder / "twin")
    sh.run("dwz", "-m", "shared", "-r", "program", "twin")
    record(sh, program, "signal", 60)
    assert ";interrupted;raise_with;" in sh.tacho("report", "--format", "folded").stdout


def test_compressed_symbols_inside_the_file(sh):
    sh.need("xz")
    program, debug = split(sh)
    sh.run("xz", debug)
    sh.run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", program)
    record(sh, program, "plain", 60)
    assert_mostly(sh, PLAIN)


def test_another_build_is_never_used_for_a_recording_of_perf(sh):
    sh.need("perf")
    program = own_copy(sh)
    sh.run("perf", "record", "--no-bpf-event", "-N", "-e", "cpu-clock:u", "--call-graph", "dwarf",
           "-o", "perf.data", program, "plain", 60)
    assert_mostly(sh, PLAIN)
    shutil.copy(sh.workload("chains_protected"), program)
    stacks, notes = report(sh)
    assert not share(stacks, "inner;spin") and "not the build that was recorded" in notes


@pytest.fixture
def debuginfod():
    """A server on the loopback interface, with a dictionary of its files and a list of requests."""
    if "libdebuginfod.so.1" not in subprocess.getoutput("/sbin/ldconfig -p"):
        pytest.skip("libdebuginfod is not installed")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            body = server.files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_debuginfod_is_asked_by_reports_when_the_user_has_set_it(sh, debuginfod):
    program, debug = split(sh)
    debuginfod.files[f"/buildid/{build_id(sh, program)}/debuginfo"] = debug.read_bytes()
    env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{debuginfod.server_port}", "no_proxy": "*",
           "DEBUGINFOD_CACHE_PATH": str(sh.folder / "cache")}
    sh.tacho("record", "-e", "cpu-clock", program, "plain", 100, env=env)
    _, loaded = report(sh, env={"LD_DEBUG": "files"})
    assert "libdw" in loaded and "libdebuginfod" not in loaded and not debuginfod.requests
    assert_mostly(sh, PLAIN, env=env)
