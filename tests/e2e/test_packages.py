"""Each way to install gives a hotspan that records, labels and reports with the source gone."""

import shutil
import subprocess

import pytest

from support.sandbox import SOURCE

pytestmark = [pytest.mark.extended, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def packages(module_box):
    subprocess.run([SOURCE / "packaging" / "build.sh", module_box.path / "dist"], check=True)
    return module_box.path / "dist"


def check_installed(box, prefix):
    box.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    box.run("hotspan", "record", "--", box.compile("phases.c"), "0.5")
    box.run("er_label", "-o", "test.1.er", "-n", "all", "-t", "start=0")
    assert box.report("test.1.er", "--include", "all")["rows"][0]["name"] == "hash_lookup"
    for pattern in ["include/hotspan/pstat.fh", "lib/**/libhotspan.so.1", "lib/**/libhotspan.a",
                    "lib/**/pkgconfig/hotspan.pc", "share/man/man1/er_label.1*",
                    "share/bash-completion/completions/hotspan", "share/zsh/*/_hotspan"]:
        assert list(prefix.glob(pattern)), pattern


def install_from(box, source):
    box.run("meson", "setup", "build", "--prefix", box.path / "local", "-Dbuildtype=debug",
            cwd=source)
    box.run("meson", "install", "-C", "build", cwd=source, timeout=1500)
    shutil.rmtree(source)
    return box.path / "local"


def test_the_debian_package(box, packages):
    package = next(packages.glob("hotspan_*.deb"))
    needs = box.run("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in needs for name in ["libncursesw", "libreadline", "libdwarf", "libelf"])
    assert "mpi" not in needs and "-dev" not in needs
    box.run("apt-get", "install", "--simulate", *packages.glob("*.deb"))
    box.run("dpkg-deb", "--extract", package, "root")
    check_installed(box, box.path / "root" / "usr")


def test_the_tarball(box, packages):
    box.run("tar", "-xf", next(packages.glob("*.tar.xz")))
    check_installed(box, install_from(box, next(box.path.glob("hotspan-*"))))


def test_a_clone(box):
    subprocess.run(["git", "clone", "-q", f"file://{SOURCE}", box.path / "clone"], check=True)
    for path in [box.path / "clone", *(box.path / "clone").rglob("*")]:
        box.give(path)
    check_installed(box, install_from(box, box.path / "clone"))
