"""The source builds on a newer Debian, with the oldest tools that it supports, and with musl."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guests.machine import output_of
from support.sandbox import SOURCE

pytestmark = pytest.mark.timeout(1800)
BUILD_PACKAGES = [package for line in (SOURCE / "packages.txt").read_text().splitlines()
                  if line.startswith("build ") for package in line.split()[1:]]


def debian_root(*words):
    return Path(output_of(SOURCE / "packaging" / "debian_root.sh", *words))


def test_debian_13_builds_and_installs_what_records_and_what_programs_can_link(tmp_path):
    root = debian_root("trixie", "amd64", *BUILD_PACKAGES, "dash", "coreutils")
    script = """
        meson setup build source --prefix /tmp/private --libdir lib -Dbuildtype=plain \\
            -Dwerror=true -Ddisassembly=enabled -Dpprof=enabled -Ddebuginfod=enabled >&2
        meson install -C build >&2
        export PATH=/tmp/private/bin:$PATH
        export PKG_CONFIG_PATH=/tmp/private/lib/pkgconfig
        gcc -O2 -g source/tests/workloads/self_pausing.c $(pkg-config --cflags --libs hotspan)
        hotspan record ./a.out
        hotspan report --view lines --format json"""
    report = output_of("bwrap", "--ro-bind", root / "usr", "/usr",
                       "--ro-bind", root / "etc", "/etc",
                       *(word for name in ["bin", "lib", "lib64"]
                         for word in ["--symlink", f"usr/{name}", f"/{name}"]),
                       "--dev", "/dev", "--bind", "/proc", "/proc", "--ro-bind", "/sys", "/sys",
                       "--bind", tmp_path, "/tmp", "--ro-bind", SOURCE, "/tmp/source",
                       "--chdir", "/tmp", "--clearenv", "--setenv", "PATH", "/usr/bin",
                       "sh", "-ec", script)
    assert "self_pausing.c" in json.dumps(json.loads(report)["rows"][0])
    assert not list((tmp_path / "build" / "tests").rglob("*.o"))


@pytest.fixture(scope="module")
def old_headers():
    """Debian 11's Meson and libraries, which are as old as Ubuntu 22.04's, and no C library."""
    libraries = [name for name in BUILD_PACKAGES if name.endswith("-dev")]
    return debian_root("--no-depends", "bullseye", "amd64", "meson", "linux-libc-dev", *libraries)


@pytest.fixture(scope="module")
def compilations(old_headers, tmp_path_factory):
    """How Meson 0.56, which is older than RHEL 8's, would compile each file."""
    build = tmp_path_factory.mktemp("old-meson")
    subprocess.run([sys.executable, old_headers / "usr/bin/meson", "setup", build, SOURCE,
                    "-Dbuildtype=plain", "-Dmpi=disabled"], check=True,
                   env={**os.environ, "CC": "gcc",
                        "PYTHONPATH": str(old_headers / "usr/lib/python3/dist-packages")})
    subprocess.run(["ninja", "-C", build, "analyzer/profile/import/pprof.pb-c.h"], check=True)
    return json.loads((build / "compile_commands.json").read_text())


def complaints(compiler, compilations, headers):
    def check(entry):
        flags = [word.replace("/usr/include", f"{headers}/usr/include")
                 for word in shlex.split(entry["command"])
                 if word.startswith(("-I", "-i", "-D", "-W", "-std"))]
        return subprocess.run([compiler, "-fsyntax-only", *flags, entry["file"],
                               "-idirafter", headers / "usr/include",
                               "-idirafter", headers / "usr/include/x86_64-linux-gnu"],
                              cwd=entry["directory"], stderr=subprocess.PIPE, text=True).stderr

    assert len(compilations) > 100
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return "".join(pool.map(check, compilations))


def test_it_compiles_with_the_gcc_and_the_c_library_and_kernel_headers_of_rhel_8(compilations,
                                                                                 old_headers):
    tools = old_headers.with_name("rhel8-tools")
    compiler = tools / "bin" / "x86_64-conda-linux-gnu-gcc"
    if not compiler.exists():
        subprocess.run(["micromamba", "create", "-q", "-y", "-p", tools, "-c", "conda-forge",
                        "gcc_impl_linux-64=8.5", "sysroot_linux-64=2.28"], check=True)
    found = complaints(compiler, compilations, old_headers)
    assert not found, found


def test_it_compiles_with_musl(compilations, old_headers):
    found = complaints("musl-gcc", compilations, old_headers)
    assert not found, found
