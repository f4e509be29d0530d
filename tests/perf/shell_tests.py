"""perf's own shell tests, read in place from Debian's kernel source, on perf and on tacho's link.

usage: ./dev test-perf [--again] [NAME...]

tacho is run on the tests that perf passes. build-perf/ keeps perf's outcomes and the logs of both.
"""
import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BUILD, WORK = PROJECT / "build", PROJECT / "build-perf"
RUN_EACH = PROJECT / "tests/perf/run_each.sh"
SHARE_WANTED = 0.8

# Only tests that measure nothing but what they start run on the host.
HOST, USUAL_GUEST = "host", "zen2"
PLACES = {"pipe_test": HOST, "record+zstd_comp_decomp": HOST, "stat": HOST,
          "test_java_symbol": HOST, "record": "skylake", "test_brstack": "skylake"}
if not list(Path("/sys/bus/event_source/devices").glob("*/cpumask")):  # no PMU counts only by CPU
    PLACES["stat_all_pmu"] = HOST
GUEST_PACKAGES = ["bash", "bc", "coreutils", "dash", "gcc", "grep", "python3", "sed"]
COMMAND_LACKING = re.compile(
    r"^[^#\n]*\bperf}? (bench sched|buildid-cache|daemon|lock|mem|probe|test)\b|lib/(probe)", re.M)


def fetch_tests() -> Path:
    if not list(WORK.glob("linux-source-*/")):
        release = subprocess.check_output(["perf", "--version"], text=True).split()[-1]
        package = "linux-source-" + ".".join(release.split(".")[:2])
        subprocess.run(f"apt-get -qq download {package} &&"
                       f" dpkg-deb --fsys-tarfile {package}_*.deb |"
                       f" tar -xO ./usr/src/{package}.tar.xz |"
                       f" tar -xJ {package}/tools/perf/tests/shell && rm {package}_*.deb",
                       shell=True, check=True, cwd=WORK)
    return next(WORK.glob("linux-source-*/tools/perf/tests/shell"))


def run_on_host(command: list[str], logs: Path) -> str:
    with tempfile.TemporaryDirectory() as home:
        return subprocess.check_output(command, text=True, cwd=home,
                                       env={**os.environ, "OUT": str(logs), "HOME": home})


def run_in_guest(machine: str, command: list[str], logs: Path, paths: list[Path]) -> str:
    """The guest's root is apart from that of test-pmu, whose sh is busybox."""
    vm, env = PROJECT / "scripts/pmu-vm", {**os.environ, "XDG_CACHE_HOME": str(WORK)}
    libraries = re.findall(r"^[^|\s]+-dev\b", (PROJECT / "scripts/packages/build.txt").read_text(),
                           re.M)
    subprocess.run([vm, "prepare", machine, *GUEST_PACKAGES, *libraries], check=True, env=env)
    copies = [f"-x{path}" for path in paths]
    with_cc = ["sh", "-c", 'ln -s gcc /usr/bin/cc && exec "$@"', "sh"]
    return subprocess.check_output(
        [vm, "run", machine, "-t", "3600", "-o", logs, *copies, "--", *with_cc, *command],
        text=True, env=env)


def run_tests(folder: Path, names: list[str], logs: Path, link: Path | None) -> dict[str, str]:
    """Each test's outcome, with the folder of `link` first on the PATH."""
    logs.mkdir(exist_ok=True)
    paths = [folder, RUN_EACH, *([link.parent, link.resolve()] if link else [])]
    lines = ""
    for place in sorted({PLACES.get(name, USUAL_GUEST) for name in names}):
        command = ["sh", str(RUN_EACH), str(folder), str(link.parent) if link else "",
                   *(name for name in names if PLACES.get(name, USUAL_GUEST) == place)]
        lines += (run_on_host(command, logs) if place == HOST
                  else run_in_guest(place, command, logs, paths))
    return {name: {"0": "passed", "2": "skipped"}.get(status, "failed")
            for name, status in map(str.split, lines.splitlines())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, usage=argparse.SUPPRESS,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--again", action="store_true", help="run perf again too")
    parser.add_argument("names", nargs="*", metavar="NAME")
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    folder = fetch_tests()
    names = options.names or sorted(path.stem for path in folder.glob("*.sh"))
    lacks = {name: found[1] or found[2] for name in names
             if (found := COMMAND_LACKING.search((folder / f"{name}.sh").read_text()))}

    kept = WORK / "perf.json"
    theirs = json.loads(kept.read_text()) if kept.exists() and not options.again else {}
    theirs |= run_tests(folder, [name for name in names if name not in {*lacks, *theirs}],
                        WORK / "perf", None)
    kept.write_text(json.dumps(theirs))
    ours = run_tests(folder, [name for name in names if theirs.get(name) == "passed"],
                     WORK / "tacho", BUILD / "stand-ins/perf")

    for name in names:
        print(f"{name:32} {PLACES.get(name, USUAL_GUEST):8}",
              f"not run: it needs perf {lacks[name]}" if name in lacks
              else ours.get(name, f"not run: {theirs[name]} under perf"))
    passed = list(ours.values()).count("passed")
    print(f"{passed} passed, {len(ours) - passed} failed, {len(names) - len(ours)} not run")
    return int(passed < SHARE_WANTED * len(ours))


if __name__ == "__main__":
    sys.exit(main())
