"""The tarballs and wheels of scripts/package, for a plain user of a bare glibc 2.17."""

import json
import platform
import re
import shlex
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from smoke import Place, call, check_command, check_example, check_python
from support import ROOT, write_tree
from trees import JETSONS

pytestmark = [
    pytest.mark.full,
    pytest.mark.xdist_group("portable"),
    pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba"),
]
PYTHONS = ["3.10", "3.14"]
# The calls that came after the Jetson Nano's Linux 4.9, and that a C library or gwatt might try.
AFTER_LINUX_4_9 = [
    "statx",
    "rseq",
    "pidfd_open",
    "pidfd_send_signal",
    "clone3",
    "close_range",
    "faccessat2",
]
ALWAYS_THERE = r"(libc|libm|libdl|libpthread|librt|libgcc_s|ld-linux-.*|libgwatt)\.so\.\d"
NOTICES = {
    f"{name}.txt" for name in ("cli11", "ncurses", "pugixml", "rapidjson", "yaml", "zlib", "zstd")
}
# Helpers must start under qemu too. Since Linux 6.7 a user namespace has its own table for that.
EMULATE = """
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-{architecture}.conf > /proc/sys/fs/binfmt_misc/register
"""
ENTER = """
for place in dev proc sys; do mount --rbind /$place {root}/$place; done
exec unshare --map-user=1000 --map-group=1000 --root={root} "$@"
"""


class Release:
    def __init__(self, architecture):
        call(ROOT / "scripts/package", architecture, *PYTHONS)
        self.architecture = architecture
        self.work = ROOT / "build/package" / architecture
        self.triple = f"{architecture}-conda-linux-gnu"
        self.tarball = self.newest(f"*-{architecture}.tar.gz")

    def newest(self, pattern):
        return max((ROOT / "build/packages").glob(pattern), key=lambda path: path.stat().st_mtime)

    def wheel(self, python):
        return self.newest(f"*-cp{python.replace('.', '')}-*_{self.architecture}.whl")


@pytest.fixture(scope="module", params=["x86_64", "aarch64"])
def built(request):
    return Release(request.param)


@pytest.fixture
def old_system(built, tmp_path):
    """glibc 2.17, libgcc_s, BusyBox and terminfo."""
    root, compiler = tmp_path / "root", built.work / "compiler"
    for name in ("bin", "dev", "home", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True)
    shutil.copytree(compiler / built.triple / "sysroot/lib64", root / "lib64", symlinks=True)
    (root / "lib").symlink_to("lib64")
    shutil.copy(*compiler.glob("lib/gcc/*/*/libgcc_s.so.1"), root / "lib64")
    shutil.copytree("/lib/terminfo", root / "usr/share/terminfo")
    shutil.copy("/bin/busybox", root / "bin")
    for name in ("cat", "setsid", "sh", "sleep", "tar"):
        (root / "bin" / name).symlink_to("busybox")

    script = ENTER.format(root=root)
    if built.architecture != platform.machine():
        emulate = EMULATE.format(architecture=built.architecture)
        if subprocess.run(["unshare", "-Urm", "sh", "-ec", emulate]).returncode != 0:
            pytest.skip("needs Linux 6.7 and qemu-user-static")
        script = emulate + script
    enter = ["unshare", "-Urm", "sh", "-ec", script, "sh"]
    place = Place(root / "home", enter, home="/home", lacks=AFTER_LINUX_4_9)
    assert "version 2.17" in place.run("/lib64/libc.so.6")
    return place


@pytest.fixture
def unpacked(built, old_system):
    shutil.copy(built.tarball, old_system.scratch / "gwatt.tar.gz")
    old_system.run("tar", "-xzf", "/home/gwatt.tar.gz", "-C", "/home", "--strip-components=1")
    return "/home/bin/gwatt"


def test_the_tarballs_command_and_library_run(built, old_system, unpacked):
    check_command(old_system, unpacked)
    home = old_system.scratch
    for driver, source in (("gcc", "metrics.c"), ("g++", "metrics.cpp")):
        flags = [f"-I{home}/include", f"-L{home}/lib", "-lgwatt", "-o", home / "example"]
        flags += ["-static-libstdc++"] if driver == "g++" else []
        call(
            built.work / f"compiler/bin/{built.triple}-{driver}", ROOT / "examples" / source, *flags
        )
        check_example(old_system, "/home/example", LD_LIBRARY_PATH="/home/lib")


def test_the_live_screen_finds_the_systems_terminfo(old_system, unpacked, release, terminal):
    words = [*old_system.enter, unpacked]
    release.program = release.scratch / "in-old-system"
    release.program.write_text(
        f'#!/bin/sh\nGWATT_RUNTIME_DIR=/home exec {shlex.join(words)} "$@"\n'
    )
    release.program.chmod(0o755)
    window = terminal(release).top("--demo")
    window.until("H100")
    assert window.flags("alternate_on") == "1"
    window.quit()


def test_every_jetson_reads_as_with_the_native_build(old_system, unpacked, release):
    for name, files in JETSONS.items():
        tree = write_tree(old_system.scratch / name, files)
        snapshot = json.loads(
            old_system.run(unpacked, "top", "--json", "--sysroot", f"/home/{name}")
        )
        native = release.snapshot("--sysroot", tree)
        (gpu,), (expected,) = snapshot["gpus"], native["gpus"]
        assert gpu["power"] > 0
        assert {**gpu, "time": 0} == {**expected, "time": 0}


@pytest.mark.parametrize("version", PYTHONS)
def test_the_wheel_installs_for_one_user(built, old_system, version):
    shutil.copytree(
        built.work / f"python{version}",
        old_system.scratch / "python",
        symlinks=True,
        ignore=shutil.ignore_patterns("conda-site.pth"),  # It names where this Python was unpacked.
    )
    wheel = Path(shutil.copy(built.wheel(version), old_system.scratch))
    python, gwatt = "/home/python/bin/python", "/home/.local/bin/gwatt"
    install = ["-m", "pip", "install", "--user", "--no-index", f"/home/{wheel.name}"]
    call(*old_system.enter, python, *install, env=old_system.environment)
    check_command(old_system, gwatt)
    check_python(old_system, gwatt, python)


def test_the_files_name_nothing_of_the_builders_and_have_their_notices(built, tmp_path):
    with tarfile.open(built.tarball) as tarball, zipfile.ZipFile(built.wheel(PYTHONS[0])) as wheel:
        files = {one.name: tarball.extractfile(one).read() for one in tarball if one.isfile()}
        files |= {name: wheel.read(name) for name in wheel.namelist()}
    assert [name for name, content in files.items() if bytes(ROOT) in content] == []

    binaries = [content for content in files.values() if content.startswith(b"\x7fELF")]
    assert binaries
    for content in binaries:
        (tmp_path / "binary").write_bytes(content)
        dynamic = call("readelf", "--dynamic", "--version-info", tmp_path / "binary")
        assert set(re.findall(r"PATH\).*\[(.*)\]", dynamic)) <= {"$ORIGIN/lib"}
        for library in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            assert re.fullmatch(ALWAYS_THERE, library)
        # The systems that have glibc 2.17 have GCC 4.8's libgcc_s.
        assert all(float(version) <= 4.8 for version in re.findall(r"GCC_(\d+\.\d)", dynamic))

    def names_in(directory):
        return {Path(name).name for name in files if directory in name}

    assert names_in("/doc/gwatt/licenses/") == NOTICES
    assert names_in(".dist-info/licenses/") == {
        *NOTICES,
        "LICENSE",
        "nanobind.txt",
        "robin-map.txt",
    }
    assert names_in("/share/") >= {"gwatt.1", "gwatt", "_gwatt", "gwatt.fish"}
