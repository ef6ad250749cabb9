"""A virtual machine with one of Debian's kernels, busybox and our programs.

qemu emulates it in software and gives it no network device, so it takes no privilege and no help
from the host's kernel. It shows behaviour, never speed."""

import io
import re
import shutil
import socket
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from support.sandbox import SOURCE

NOBODY = 65534
RELEASE_OF_KERNEL = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "trixie"}
MODULES = ["drivers/virtio/*.ko*", "drivers/char/virtio_console.ko*", "fs/overlayfs/*.ko*"]
WORKLOAD_LIBRARIES = ["libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6"]


@dataclass(frozen=True)
class Architecture:
    cpu: str
    console: str
    qemu_options: str


# The real algorithm of pointer authentication is many times slower to emulate.
ARCHITECTURES = {
    "amd64": Architecture("x86_64", "ttyS0", "-M pc -cpu max,la57=off"),
    "arm64": Architecture("aarch64", "ttyAMA0", "-M virt,gic-version=3 -cpu max,pauth-impdef=on"),
}


@dataclass(frozen=True)
class Model:
    """What to boot."""
    architecture: str = "amd64"
    kernel: str = "6.1"
    cpus: int = 2

    def __str__(self):
        return f"{self.architecture}-{self.kernel}-{self.cpus}cpus"

    @property
    def triplet(self):
        return f"{ARCHITECTURES[self.architecture].cpu}-linux-gnu"

    @property
    def native(self):
        return output_of("dpkg", "--print-architecture") == self.architecture

    @property
    def sysroot(self):
        return Path("/" if self.native else
                    output_of(SOURCE / "packaging" / "sysroot.sh", self.architecture))


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def kernel_and_busybox(model):
    image = ("?and(?name(^linux-image-[0-9]),?reverse-depends(?and("
             f"?exact-name(linux-image-cloud-{model.architecture}),?archive(stable$))))")
    return Path(output_of(SOURCE / "packaging" / "debian_root.sh", "--no-depends",
                          RELEASE_OF_KERNEL[model.kernel], model.architecture, "busybox-static",
                          image))


def emulator(cpu):
    """The command for Debian 13's qemu. Before version 8.1, it is far likelier to hang a kernel
    that patches itself (see hold_events.c)."""
    root = Path(output_of(SOURCE / "packaging" / "debian_root.sh", "trixie",
                          output_of("dpkg", "--print-architecture"), "qemu-system-x86",
                          "qemu-system-arm"))
    loader = next(root.glob("usr/lib/*-linux-gnu/ld-linux*"))
    return [loader, "--library-path", loader.parent, root / f"usr/bin/qemu-system-{cpu}",
            "-L", root / "usr/share/qemu", "-L", root / "usr/share/seabios"]


def unpacked_archive(architecture, folder):
    """Builds the relocatable archive, unless that is done, and unpacks it as `folder`."""
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-x", "--strip-components=1", "-C", folder, "-f",
                    output_of(SOURCE / "packaging" / "archive.sh", architecture)], check=True)
    return folder


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def needed_by(path):
    return re.findall(r"Shared library: \[(.*)\]", output_of("readelf", "-d", path))


class Machine:
    def __init__(self, model, programs, folder):
        """`programs` holds our programs, and `folder` is for the machine's own files."""
        self.model = model
        self.sysroot = model.sysroot
        self.clang_options = [f"--target={model.triplet}", f"--sysroot={self.sysroot}",
                              "-fuse-ld=lld"]
        self.console = folder / "console"
        packages = kernel_and_busybox(model)
        self._fill_root(folder / "root", packages, programs)
        self._add_libraries(folder / "root", programs, folder)
        subprocess.run(["clang", *self.clang_options, Path(__file__).with_name("hold_events.c"),
                        "-o", folder / "root/hold_events"], check=True)
        subprocess.run("find . | cpio --quiet -o -H newc -R 0:0 >../initramfs", shell=True,
                       cwd=folder / "root", check=True)
        shutil.rmtree(folder / "root")
        self._boot(next(packages.glob("boot/vmlinuz-*")), folder / "initramfs")

    @staticmethod
    def _fill_root(root, packages, programs):
        for name in ["proc", "sys", "dev", "run", "tmp", "etc"]:
            (root / name).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        (root / "etc/passwd").write_text(f"root:x:0:0::/:/bin/sh\n"
                                         f"nobody:x:{NOBODY}:{NOBODY}::/:/bin/sh\n")
        (root / "etc/group").write_text(f"root:x:0:\nnogroup:x:{NOBODY}:\n")
        copy(Path(__file__).with_name("init.sh"), root / "init")
        copy(packages / "bin/busybox", root / "bin/busybox")
        for pattern in MODULES:
            for module in packages.glob(f"lib/modules/*/kernel/{pattern}"):
                copy(module, root / module.relative_to(packages))
        for name in ["hotspan", "hotspan-collect", "er_label"]:
            copy(programs / name, root / "usr/local/bin" / name)
        if (programs.parent / "share/hotspan").exists():
            shutil.copytree(programs.parent / "share/hotspan", root / "usr/local/share/hotspan")

    def _add_libraries(self, root, programs, folder):
        """A library has the same path in the guest as here, so that an analyzer here finds it."""
        source = self.sysroot / "usr/lib" / self.model.triplet
        place = source if self.model.native else folder / "lib"
        inside = root / place.relative_to("/")
        wanted = WORKLOAD_LIBRARIES + needed_by(programs / "hotspan")
        for name in wanted:
            copy(source / name, inside / name)
            wanted += set(needed_by(source / name)) - set(wanted)
            if name.startswith("ld-"):
                (root / "lib" / name).symlink_to(place / name)
        if place != source:
            shutil.copytree(inside, place)
        (root / "lib" / self.model.triplet).symlink_to(place)
        (root / "lib64").symlink_to("lib")

    def _boot(self, kernel, initramfs):
        architecture = ARCHITECTURES[self.model.architecture]
        self.socket, theirs = socket.socketpair()
        self.channel = self.socket.makefile("rwb")
        with theirs:
            self.qemu = subprocess.Popen([
                "setpriv", "--pdeathsig", "KILL", *emulator(architecture.cpu),
                *architecture.qemu_options.split(), "-accel", "tcg", "-smp", str(self.model.cpus),
                "-m", "2G", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                "-kernel", kernel, "-initrd", initramfs, "-append",
                f"console={architecture.console} quiet panic=-1 mitigations=off no_timer_check "
                "tsc=reliable cryptomgr.notests rdinit=/hold_events",
                "-serial", f"file:{self.console}",
                "-chardev", f"socket,id=requests,fd={theirs.fileno()}",
                "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=requests,name=r",
            ], stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        self.answering = False
        self._read_line(timeout=200)
        self.answering = True
        initramfs.unlink()

    def _read_line(self, timeout):
        self.socket.settimeout(timeout)
        try:
            line = self.channel.readline()
        except TimeoutError:
            line = b""
        assert line, (f"{self.model} does not answer. Its console:\n" +
                      self.console.read_text(errors="replace")[-4000:])
        return line

    def request(self, script, files=(), timeout=120):
        """Puts `files` at the same paths in the guest, as nobody's, and runs `script` as root.
        Returns the /run/reply.tar that it made."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for path in files:
                tar.add(path, recursive=False, filter=as_nobodys)
            entry = tarfile.TarInfo("run/request")
            entry.size = len(script.encode())
            tar.addfile(entry, io.BytesIO(script.encode()))
        self.answering = False
        self.channel.write(b"%d\n%s" % (packed.tell(), packed.getvalue()))
        self.channel.flush()
        reply = self.channel.read(int(self._read_line(timeout)))
        self.answering = True
        return tarfile.open(fileobj=io.BytesIO(reply))

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
        self.socket.close()


def as_nobodys(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = NOBODY, NOBODY, "", ""
    return entry
