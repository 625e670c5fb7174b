"""`cmake --install`, and other people's projects that use what it leaves."""

import os
import shlex
import shutil

import pytest
from smoke import Place, call, check_command, check_example
from support import ROOT

pytestmark = pytest.mark.xdist_group("cmake-install")
PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(outside {language})
find_package(gwatt 0.1 REQUIRED)
add_executable(outside {source})
target_link_libraries(outside PRIVATE gwatt::gwatt)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed for /opt/gwatt, and then moved."""
    stage = tmp_path_factory.mktemp("stage")
    install = ["cmake", "--install", ROOT / "build", "--prefix", "/opt/gwatt"]
    call(*install, env={**os.environ, "DESTDIR": stage})
    return (stage / "opt/gwatt").rename(stage / "moved")


def library_in(prefix):
    (library,) = prefix.rglob("libgwatt.so.0")
    return library


def test_the_command_works_through_a_link(prefix, tmp_path):
    (tmp_path / "link").symlink_to(prefix / "bin/gwatt")
    check_command(Place(tmp_path), tmp_path / "link")


def test_the_units_name_the_prefix(prefix):
    for unit in ("gwatt.service", "gwatt-restore.service"):
        text = (prefix / "lib/systemd/system" / unit).read_text()
        assert "\nExecStart=/opt/gwatt/bin/gwatt " in text
    text = (prefix / "share/systemd/user/gwatt-history.service").read_text()
    assert "\nExecStart=/opt/gwatt/bin/gwatt record " in text


def test_nothing_but_the_public_interface_is_installed(prefix):
    assert os.listdir(prefix / "include") == ["gwatt"]
    assert set(os.listdir(prefix / "include/gwatt")) == set(os.listdir(ROOT / "include/gwatt"))
    exported = "".join(path.read_text() for path in prefix.rglob("gwattConfig*.cmake"))
    assert exported.count("add_library(") == 1
    assert "INTERFACE_LINK_LIBRARIES" not in exported
    assert str(ROOT) not in exported


@pytest.mark.parametrize(("language", "source"), [("CXX", "metrics.cpp"), ("C", "metrics.c")])
def test_a_project_finds_the_package(prefix, tmp_path, language, source):
    shutil.copy(ROOT / "examples" / source, tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT.format(language=language, source=source))
    call("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path)
    check_example(Place(tmp_path), tmp_path / "outside")


def test_a_c_program_builds_with_pkg_config_and_runs_with_any_libdir(prefix, tmp_path):
    libdir = library_in(prefix).parent
    environment = {**os.environ, "PKG_CONFIG_PATH": libdir / "pkgconfig"}
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "gwatt", env=environment))
    call("cc", "-std=c99", ROOT / "examples/metrics.c", *flags, "-o", tmp_path / "outside")
    check_example(Place(tmp_path), tmp_path / "outside", LD_LIBRARY_PATH=str(libdir))

    for other in ("lib64", "lib/aarch64-linux-gnu"):
        copy = shutil.copytree(prefix, tmp_path / other.replace("/", "-"), symlinks=True)
        (copy / other).mkdir(exist_ok=True)
        library_in(copy).rename(copy / other / "libgwatt.so.0")
        check_example(Place(tmp_path), tmp_path / "outside", LD_LIBRARY_PATH=str(copy / other))
