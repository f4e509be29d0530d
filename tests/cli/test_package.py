"""Programs outside the checkout, built against libtacho in each of the ways that it offers."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD

SOURCE = Path(__file__).resolve().parents[2]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]

pytestmark = pytest.mark.skipif(bool(os.environ.get("TACHO_SANITIZE")),
                                reason="a sanitized library is not for installing")

# It defines a name that the library has inside too.
PROGRAM = """
#include <stdio.h>
#include <tacho/tacho.h>

int machine_open(void);
int machine_open(void) { return 0; }

int main(void)
{
    TACHO_REGION("one"); TACHO_REGION("two"); TACHO_PROCESS_REGION(__func__);
    TACHO_REGION_BEGIN("three");
    puts(tacho_version());
    TACHO_REGION_END("three");
    return machine_open();
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True,
                   capture_output=True)
    return folder


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libtacho.so")).parent


def regions_of(sh, program, **env):
    assert re.fullmatch(r"\d+\.\d+\.\d+\n",
                        sh.run(program, env={"TACHO_OUTPUT": "out.json", **env}).stdout)
    result = json.loads((sh.folder / "out.json").read_text())
    return [region["name"] for region in result["regions"]]


def pkg_config(sh, libdir, *options):
    return sh.run("pkg-config", *options, "tacho",
                  env={"PKG_CONFIG_PATH": str(libdir / "pkgconfig")}).stdout.split()


@pytest.mark.parametrize("compiler, standard", [
    ("gcc", "c11"), ("g++", "c++17"), ("clang", "c11"), ("clang++", "c++17")])
def test_pkg_config_and_clean_headers(sh, libdir, compiler, standard):
    sh.need(compiler)
    source = sh.folder / ("main.cpp" if "++" in compiler else "main.c")
    source.write_text(PROGRAM)
    sh.run(compiler, f"-std={standard}", *STRICT, source, "-o", "main",
           *pkg_config(sh, libdir, "--cflags", "--libs"))
    assert regions_of(sh, "./main", LD_LIBRARY_PATH=str(libdir)) == ["one", "two", "main", "three"]


def test_libpapi_is_off_the_search_path_and_finds_libtacho(sh, libdir):
    sh.need("papi_component_avail")
    assert not list(libdir.glob("libpapi*"))
    assert "by tacho" in sh.run("papi_component_avail",
                                env={"LD_LIBRARY_PATH": str(libdir / "tacho")}).stdout


def test_the_link_named_perf_is_off_the_path_and_finds_tacho(sh, prefix, libdir):
    assert not (prefix / "bin/perf").exists()
    assert (libdir / "tacho/perf").resolve() == prefix / "bin/tacho"
    assert sh.run(libdir / "tacho/perf", "--version").stdout.startswith("perf version")


def test_each_header_stands_alone(sh, prefix):
    for header in (prefix / "include/tacho").iterdir():
        sh.run("gcc", "-std=c11", *STRICT, "-fsyntax-only", f"-I{prefix}/include", "-xc", "-",
               input=f"#include <tacho/{header.name}>\nint x;\n")


def test_a_wholly_static_program(sh, libdir):
    (sh.folder / "main.c").write_text(PROGRAM)
    sh.run("gcc", "-static", "main.c", "-o", "main",
           *pkg_config(sh, libdir, "--static", "--cflags", "--libs"))
    assert regions_of(sh, "./main") == ["one", "two", "main", "three"]


HOST = """
#include <dlfcn.h>
#include <pthread.h>

static void *use_plugin(void *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    ((int (*)(void))dlsym(plugin, "work"))();
    dlclose(plugin);
    return 0;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, 0, use_plugin, "./plugin.so") || pthread_join(thread, 0);
}
"""


def test_a_plugin_with_the_static_library_can_be_closed(sh, prefix, libdir):
    (sh.folder / "plugin.c").write_text(PROGRAM.replace("main", "work"))
    (sh.folder / "host.c").write_text(HOST)
    sh.run("gcc", "-shared", "-fPIC", f"-I{prefix}/include", "plugin.c", libdir / "libtacho.a",
           "-o", "plugin.so")
    sh.run("gcc", "host.c", "-pthread", "-ldl", "-o", "host")
    assert regions_of(sh, "./host") == ["one", "two", "work", "three"]
    assert "three" in sh.tacho("stat", "-e", "page-faults", "./host").stderr


def test_no_regions_needs_no_library(sh, prefix):
    (sh.folder / "main.c").write_text(PROGRAM.replace("tacho_version()", '""'))
    sh.run("gcc", "-DTACHO_NO_REGIONS", *STRICT, f"-I{prefix}/include", "main.c")


def test_only_the_public_names_are_exported(sh, prefix, libdir):
    headers = "".join(header.read_text() for header in (prefix / "include/tacho").iterdir())
    public = set(re.findall(r"^TACHO_API [^(]*\b(tacho_\w+)\(", headers, re.M))
    for option, library in (("-D", "libtacho.so"), ("-g", "libtacho.a")):
        symbols = sh.run("nm", option, "--defined-only", libdir / library).stdout
        assert set(re.findall(r"^\w+ [^A] (\w+)", symbols, re.M)) == public
    dynamic = sh.run("readelf", "-d", libdir / "libtacho.so").stdout
    assert "soname: [libtacho.so.0]" in dynamic
    assert {*re.findall(r"library: \[lib(\w+)", dynamic)} <= {"c", "pfm", "pthread", "dl"}


def build_with_cmake(sh, finding, *options):
    (sh.folder / "main.c").write_text(PROGRAM)
    (sh.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(outside C)
        {finding}
        add_executable(shared main.c)
        target_link_libraries(shared tacho::tacho)
        add_executable(static main.c)
        target_link_libraries(static tacho::static)
        """)
    sh.run("cmake", "-B", "out", "-G", "Ninja", *options)
    log = sh.run("cmake", "--build", "out", timeout=400).stdout
    for program in ("out/shared", "out/static"):
        assert regions_of(sh, program) == ["one", "two", "main", "three"]
    return log


def test_find_package(sh, prefix):
    build_with_cmake(sh, "find_package(tacho 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_fetch_content_builds_only_the_library(sh):
    sh.need("git")
    repository = sh.folder / "repository"
    shutil.copytree(SOURCE, repository, ignore=shutil.ignore_patterns(
        ".*", "build", "build-*", "node_modules"))
    sh.run("sh", "-ec", "cd repository; git init -q; git add .; "
           "git -c user.name=test -c user.email=test@localhost commit -qm test; git tag test")
    log = build_with_cmake(sh, f"""
        include(FetchContent)
        FetchContent_Declare(tacho GIT_REPOSITORY file://{repository} GIT_TAG test)
        FetchContent_MakeAvailable(tacho)""")
    assert set(re.findall(r"\.dir/(?:lib|src)/(\w+)/", log)) == {"base", "event", "count", "region"}
