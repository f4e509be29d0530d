"""record --push, against a server of our own. Google's pprof reads each body."""

import base64
import gzip
import os
import re
import select
import signal
import socket
import time
from collections import Counter
from pathlib import Path

import pytest
from conftest import NOBODY
from ingest_server import IngestServer
from record_tools import number, stats, under, wait_for_samples, work
from viewers import pprof, pprof_stacks

SOURCE = Path(__file__).resolve().parents[2]
FAULTS = ["-e", "page-faults", "-c", "1", "--call-graph", "fp"]
PATIENT = "--push-wait=2m"
SECRET = "glc_9f8e7d6c5b4a39281706"


@pytest.fixture
def stopped_server():
    server = IngestServer()
    yield server
    server.close()
    assert not server.faults


@pytest.fixture
def server(stopped_server):
    stopped_server.start()
    return stopped_server


def push(shell, url, *words, command=None, **more):
    """A run of one window."""
    return shell.tacho("record", *FAULTS, "--switch-output", "--push", url, PATIENT, *words,
                       *(command or work(shell, "faults", 0, 100)), **more)


def saved(shell, upload):
    (shell.folder / "body.pb.gz").write_bytes(upload.body)
    return "body.pb.gz"


def samples(shell, upload):
    return pprof_stacks(shell, saved(shell, upload), "-sample_index=samples")


def planted(shell, upload):
    """The page faults of the workload's loop, in hundreds: its code can take one or two more."""
    leaves = Counter()
    for stack, count in samples(shell, upload).items():
        leaves[stack[-1]] += count
    assert leaves["faults"] % 100 <= 2
    return leaves["faults"] // 100


class Agent:
    """A recorder whose windows end when the test says, each with a known number of faults."""

    def __init__(self, shell, url, *words, **more):
        loop = 'while read n; do "$0" faults 0 $n; echo done; done'
        self.messages = ""
        self.process = shell.start("tacho", "record", *FAULTS, "--switch-output", "--push", url,
                                   PATIENT, *words, "sh", "-c", loop, *work(shell), **more)

    def __enter__(self):
        return self

    def __exit__(self, *unused):
        self.process.kill()
        self.process.communicate()

    def hear(self, text, times=1):
        while self.messages.count(text) < times:
            line = self.process.stderr.readline()
            assert line, self.messages
            self.messages += line

    def window(self, hundreds):
        print(hundreds * 100, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"
        before = self.messages.count("tacho: wrote")
        self.process.send_signal(signal.SIGUSR2)
        self.hear("tacho: wrote", before + 1)

    def pusher(self):
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return next(int(child) for child in children
                    if Path(f"/proc/{child}/comm").read_text() == "tacho-push\n")

    def end(self, status=0):
        self.process.stdin.close()
        self.process.stdin = None
        self.messages += self.process.stderr.read()
        assert self.process.wait(120) == status, self.messages
        assert "Sanitizer" not in self.messages and "runtime error:" not in self.messages
        return self.messages


def test_a_window_arrives_whole_with_its_time_and_labels(anyone, server):
    before = time.time()
    done = push(anyone, server.url, "--push-label", " zone = eu-1", "--push-tenant", "team-a")
    [upload], [window] = server.take_all(), anyone.folder.glob("perf.data.*")
    assert planted(anyone, upload) == 1
    assert sum(samples(anyone, upload).values()) == stats(anyone, "-i", window)["samples"]
    assert int(before) <= upload.start < upload.end <= time.time() + 1
    upload.labels.pop("cgroup", None), upload.labels.pop("container", None)
    assert upload.labels == dict(service_name="record_work", host=socket.gethostname(), zone="eu-1")
    assert (upload.path, upload.headers["X-Scope-OrgID"]) == ("/ingest", "team-a")
    assert f"pushed 1 window to {server.url}" in done.stderr and "ropped" not in done.stderr


def test_timed_windows_add_up_and_have_the_type_that_grafana_knows(sh, server):
    done = sh.tacho("record", "-e", "cpu-clock", "-c", 1000000, "--switch-output=100ms",
                    "--switch-max-files=1", "--push", server.url + "/prefix/", PATIENT,
                    *work(sh, "split", 150))
    uploads = server.take_all()
    assert len(uploads) == number(r"pushed (\d+) windows", done.stderr) > 1
    assert {upload.path for upload in uploads} == {"/prefix/ingest"}
    raw = pprof(sh, saved(sh, uploads[0]), "-raw")
    assert "PeriodType: cpu nanoseconds" in raw and "samples/count cpu/nanoseconds" in raw
    sampled = [count for upload in uploads for stack, count in samples(sh, upload).items()
               if "[unsampled]" not in stack]
    assert sum(sampled) == number(r"wrote ([\d,]+) samples .* in all", done.stderr)


def test_waits_go_up_as_wall_time_and_not_as_cpu(root, server):
    done = root.tacho("record", "--off-cpu", "--switch-output", "--push", server.url, PATIENT,
                      *work(root, "naps", 50))
    slept = {}
    for upload in server.take_all():
        kind = re.search(r"PeriodType: (\w+)", pprof(root, saved(root, upload), "-raw"))[1]
        stacks = pprof_stacks(root, "body.pb.gz", "-unit=ms")
        slept[kind] = sum(ms for stack, ms in stacks.items() if "long_nap" in stack)
    assert set(slept) == {"cpu", "wall"} and slept["cpu"] < 50
    assert 50 < slept["wall"] <= int(done.stdout.split()[0]) / 1e6 + 10


def test_three_windows_outlast_a_stopped_server_and_their_files(sh, stopped_server):
    with Agent(sh, stopped_server.url, "--switch-max-files=1") as agent:
        for hundreds in 1, 2, 3:
            agent.window(hundreds)
        agent.hear("will try again: Connection refused")
        stopped_server.start()
        assert [planted(sh, stopped_server.take()) for _ in range(3)] == [1, 2, 3]
        agent.hear("again, with 0 windows dropped")
        assert agent.end().count("will try again") == 1


def test_a_server_that_hangs_holds_up_neither_windows_nor_the_end(sh, server):
    server.awake.clear()
    with Agent(sh, server.url, "--push-wait=100ms") as agent:
        for hundreds in 1, 2, 3:
            agent.window(hundreds)
        messages = agent.end(status=125)
    assert re.search(r"Dropped (\d) of \1 windows .*: \1 still unsent", messages)
    assert "lost" not in messages and len(list(sh.folder.glob("perf.data.*"))) == 4


def test_a_full_spool_drops_the_oldest_and_counts_them(sh, stopped_server):
    with Agent(sh, stopped_server.url, "--push-spool=1B") as agent:
        for hundreds in 1, 2, 3:
            agent.window(hundreds)
        agent.hear("the spool is full")
        stopped_server.start()
        messages = agent.end()
    arrived = [planted(sh, upload) for upload in stopped_server.take_all()]
    dropped = number(r"(\d) for want of room in --push-spool", messages)
    assert dropped >= 1 and arrived == sorted(set(arrived) - {0}) + [0] * arrived.count(0)
    assert dropped + len(arrived) == number(r"Dropped \d of (\d) windows", messages) >= 3


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_failure_is_tried_again(sh, server, status):
    server.statuses = [status]
    push(sh, server.url)
    assert [planted(sh, upload) for upload in server.take_all()] == [1] and server.requests == 2


@pytest.mark.parametrize("status, reason", [(400, "no: None"), (307, "follows no redirect")])
def test_a_refusal_is_final_and_says_why(sh, server, status, reason):
    server.statuses = [status]
    messages = push(sh, server.url, "-q", status=125).stderr
    assert "1 refused by the server" in messages and reason in messages and server.requests == 1


def test_the_pusher_dies_with_the_recorder_and_its_own_death_is_told(sh, server):
    with Agent(sh, server.url) as agent:
        agent.window(1)
        agent.process.kill()
        agent.process.communicate(timeout=120)  # the pusher holds the other end of stderr
        agent.process.stdin = None
    server.awake.clear()
    with Agent(sh, server.url) as agent:
        agent.window(1)
        pusher = os.pidfd_open(agent.pusher())
        signal.pidfd_send_signal(pusher, signal.SIGKILL)
        select.select([pusher], [], [], 120)
        os.close(pusher)
        agent.window(2)
        assert "tacho-push, has died" in agent.end(status=125)


def test_an_agent_that_is_told_to_stop_pushes_its_last_window(sh, server):
    program = sh.start(*work(sh, "split", 600_000))
    agent = sh.start("tacho", "record", "-e", "cpu-clock", "-p", program.pid, "--switch-output=1h",
                     "--push", server.url, PATIENT)
    try:
        wait_for_samples(sh)
        agent.terminate()
        messages = agent.communicate(timeout=120)[1]
    finally:
        for process in agent, program:
            process.kill()
            process.communicate()
    [upload] = server.take_all()
    assert agent.returncode == 0 and upload.labels["service_name"] == "record_work"
    assert under(samples(sh, upload), "alpha", "burn") > 0, messages


def test_tls_is_checked(sh, stopped_server):
    sh.need("openssl")
    sh.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
           "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
           "-keyout", "key.pem", "-out", "ca.pem")
    server = stopped_server
    server.start(sh.folder / "ca.pem", sh.folder / "key.pem")
    other_name = server.url.replace("127.0.0.1", "localhost")
    for words in [server.url], [other_name, "--push-ca=ca.pem"]:
        with Agent(sh, *words) as agent:
            agent.window(1)
            agent.hear("certificate is not trusted")
    assert server.requests == 0
    push(sh, server.url, "--push-ca=ca.pem")
    assert planted(sh, server.take()) == 1


@pytest.mark.parametrize("text, header", [
    (f"{SECRET}\n", f"Bearer {SECRET}"),
    (f"\ufeff\r\n me:{SECRET} \r\n\r\n",
     "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode())])
def test_credentials_come_from_a_file_as_people_save_it(user, server, text, header):
    (user.folder / "credentials").write_bytes(text.encode())
    push(user, server.url, "--push-credentials=credentials")
    assert server.take().headers["Authorization"] == header


def test_credentials_reach_only_the_server(anyone, server):
    server.statuses = [503]
    command = ["sh", "-c", "env; cat /proc/$PPID/environ /proc/$PPID/cmdline"]
    done = push(anyone, server.url, "-z0", "-v", "--call-graph=dwarf",
                command=command, env={"TACHO_PUSH_CREDENTIALS": SECRET})
    upload = server.take()
    assert upload.headers["Authorization"] == f"Bearer {SECRET}"
    assert "HOME=" in done.stdout and "HTTP 503" in done.stderr
    files = [path.read_bytes() for path in anyone.folder.glob("perf.data.*")]
    assert SECRET not in done.stdout + done.stderr
    assert files and not any(SECRET.encode() in each
                             for each in [*files, gzip.decompress(upload.body)])


@pytest.mark.parametrize("words, cause", [
    ("--push {url}", "add --switch-output"),
    ("--switch-output --push-tenant a", "need --push URL"),
    ("--switch-output --push http://me:{secret}@{address}", "no user, password or query"),
    ("--switch-output --push {url}?token={secret}", "no user, password or query"),
    ("--switch-output --push {address}", "needs a URL"),
    ("--switch-output --push {url} --push-credentials {secret}", "cannot open the file"),
    ("--switch-output --push {url} --push-credentials two-lines", "one line"),
    ("--switch-output --push {url} --push-credentials /dev/zero", "longer than"),
    ("--switch-output --push {url} --push-credentials token -a --call-graph dwarf", "would copy"),
    ("--switch-output --push {mapped} --push-credentials token", "not sent in clear"),
    ("--switch-output --push {url} --push-ca absent", "cannot read the certificates"),
    ("--switch-output --push {url} --push-tenant a/b", "letters, digits"),
    ("--switch-output --push {url} --push-label zone", "NAME=VALUE"),
    ("--switch-output --push {url} --push-label __name__=x", "neither a digit nor __")])
def test_mistakes_are_refused_before_anything_runs(sh, server, words, cause):
    (sh.folder / "token").write_text(SECRET)
    (sh.folder / "two-lines").write_text(f"me\n{SECRET}\n")
    mapped = server.url.replace("127.0.0.1", "[::ffff:127.0.0.1]")  # not known to be this host
    words = words.format(url=server.url, mapped=mapped, address=server.url.split("//")[1],
                         secret=SECRET)
    messages = sh.tacho("record", *words.split(), "touch", "ran", status=2).stderr
    assert cause in messages and SECRET not in messages
    assert len(list(sh.folder.iterdir())) == 2 and server.requests == 0


def test_a_label_stays_one_label(sh, server):
    push(sh, server.url, "--push-label", "service_name=größe 1", "--push-label", "host=a,b=c}&d\n.")
    labels = server.take().labels
    assert (labels["service_name"], labels["host"]) == ("größe 1", r"a\x2cb=c\x7d&d\x0a.")


def as_the_unit_says():
    """Takes on the privilege of the example service."""
    unit = (SOURCE / "packaging" / "tacho-push.service").read_text()
    names = re.search(r"^AmbientCapabilities=(.*)", unit, re.M)[1].lower().replace("cap_", "+")
    capabilities = ",".join(["-all", *names.split()])
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--no-new-privs",
            *(f"--{kind}={capabilities}" for kind in ("inh-caps", "ambient-caps", "bounding-set"))]


def test_the_example_service_labels_cgroups_that_are_gone_by_then(root, cgroup, server):
    root.need("setpriv")
    if root.run(*as_the_unit_says(), "true", status=None).returncode:
        pytest.skip("needs root")
    os.chown(root.folder, NOBODY, NOBODY)
    container = "5e" * 32
    agent = root.start(*as_the_unit_says(), "tacho", "record", *FAULTS, "-G", cgroup.name,
                       "--switch-output", "--push", server.url, PATIENT,
                       "sh", "-c", "echo ready; read line")
    assert agent.stdout.readline() == "ready\n", agent.stderr.read()
    for hundreds, name in enumerate(["web@1.service", f"docker-{container}.scope"], 1):
        root.run("sh", "-ec", 'echo $$ > cgroup.procs; mkdir "$0"; echo $$ > "$0/cgroup.procs"; '
                 'exec "$@"', name, *work(root, "faults", 0, hundreds * 100), cwd=cgroup)
        (cgroup / name).rmdir()
    messages = agent.communicate("\n", timeout=120)[1]
    assert agent.returncode == 0, messages
    series = {(each.labels["service_name"], each.labels["cgroup"].split(cgroup.name)[1],
               each.labels.get("container"), planted(root, each)) for each in server.take_all()}
    assert {each for each in series if each[-1]} == {
        ("web", "/web@1.service", None, 1),
        ("container", f"/docker-{container}.scope", container, 2)}


def test_only_push_loads_libcurl(sh):
    loaded = sh.tacho("record", "-e", "cpu-clock", "true", env={"LD_DEBUG": "files"}).stderr
    assert "libelf" in loaded and "libcurl" not in loaded
