"""pip, from a wheel and from source."""

import os
import shutil
import sys
import tarfile

import pytest
from smoke import Place, call, check_command, check_python
from support import ROOT

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("pip")]


@pytest.fixture
def venv(tmp_path):
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    return tmp_path / "venv"


@pytest.fixture
def sdist(tmp_path):
    backend = (
        "from scikit_build_core.build import build_sdist; import sys; build_sdist(sys.argv[1])"
    )
    call(sys.executable, "-c", backend, tmp_path, cwd=ROOT)
    (made,) = tmp_path.glob("gwatt-*.tar.gz")
    return made


def check(venv):
    place = Place(venv.parent)
    check_command(place, venv / "bin/gwatt")
    check_python(place, venv / "bin/gwatt", venv / "bin/python")


def build_and_install(venv, source):
    """With the oldest compiler that gwatt supports. pip then deletes its copy of the source."""
    if not shutil.which("g++-11"):
        pytest.skip("needs g++-11")
    environment = {
        **os.environ,
        "CXX": "g++-11",
        "TMPDIR": venv.parent,
        # So that a compiler cache serves the second build.
        "CCACHE_BASEDIR": venv.parent,
        "SKBUILD_BUILD_DIR": "build/wheel",
    }
    environment.pop("CCACHE_DEPEND", None)  # A batch's file names its sources by their whole paths.
    printed = call(venv / "bin/pip", "install", "-v", "--no-cache-dir", source, env=environment)
    assert "GNU 11." in printed
    assert [line for line in printed.splitlines() if ": warning: " in line] == []


def test_from_the_sdist(venv, sdist):
    build_and_install(venv, sdist)
    check(venv)


def test_from_a_git_url(venv):
    build_and_install(venv, f"git+file://{ROOT}")
    check(venv)


def test_the_sdist_has_only_sources(sdist):
    with tarfile.open(sdist) as archive:
        names = {name.split("/", 1)[1] for name in archive.getnames()}
    tracked = set(call("git", "ls-files", cwd=ROOT).splitlines())
    assert names - tracked == {"PKG-INFO"}
    assert not any(name.startswith(("tests/", "bench/", ".")) for name in names)


FROM_THE_WHEEL = ["install", "--no-index", "--find-links", ROOT / "build/dist", "gwatt"]


def test_from_the_wheel_and_away_again(venv):
    before = set(venv.rglob("*"))
    call(venv / "bin/pip", *FROM_THE_WHEEL)
    check(venv)
    call(venv / "bin/pip", "uninstall", "--yes", "gwatt")
    assert {path for path in set(venv.rglob("*")) - before if path.is_file()} == set()


def test_into_a_target_directory(venv, tmp_path):
    target = tmp_path / "target"
    call(venv / "bin/pip", *FROM_THE_WHEEL, "--target", target)
    check_command(Place(tmp_path), target / "bin/gwatt")
    check_python(Place(tmp_path), target / "bin/gwatt", venv / "bin/python", PYTHONPATH=str(target))
