"""The .deb of scripts/package, in a new minimal system of this one's release."""

import os
import platform
import shutil

import pytest
from smoke import Place, call, check_command, check_example
from support import ROOT

pytestmark = [
    pytest.mark.full,
    pytest.mark.xdist_group("deb"),
    pytest.mark.skipif(
        os.geteuid() != 0 or not shutil.which("debootstrap"), reason="needs root and debootstrap"
    ),
]
ENTER = 'for place in dev proc sys; do mount --rbind /$place $0/$place; done; exec chroot $0 "$@"'
APT = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-y", "--no-install-recommends"]


@pytest.fixture(scope="module")
def package():
    call(ROOT / "scripts/package", "deb")
    return max((ROOT / "build/packages").glob("*.deb"), key=os.path.getmtime)


def test_lintian_has_no_complaint(package):
    call("lintian", "--allow-root", "--fail-on", "error,warning", package)


def test_it_installs_runs_and_goes_away(package, tmp_path):
    root = tmp_path / "root"
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    call("debootstrap", "--variant=minbase", release, root)
    enter = ["unshare", "-m", "sh", "-ec", ENTER, root]
    shutil.copy(package, root / "gwatt.deb")
    call(*enter, *APT, "install", "/gwatt.deb")

    (root / "home").chmod(0o777)
    as_nobody = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
    place = Place(root / "home", [*enter, *as_nobody], home="/home")
    check_command(place, "gwatt")
    (library,) = root.glob("usr/lib/*/libgwatt.so")
    call(
        "cc", ROOT / "examples/metrics.c", f"-I{root}/usr/include", library, "-o", root / "example"
    )
    check_example(place, "/example")
    assert (
        "\nExecStart=/usr/bin/gwatt " in (root / "usr/lib/systemd/system/gwatt.service").read_text()
    )

    call(*enter, *APT, "install", "bash-completion", "fish", "man-db", "zsh")
    assert "gwatt run -- python train.py" in place.run("man", "gwatt")
    load = (
        ". /usr/share/bash-completion/bash_completion; _completion_loader gwatt; complete -p gwatt"
    )
    assert "_gwatt" in place.run("bash", "-c", load)
    assert (
        place.run("zsh", "-c", "autoload compinit; compinit -D; print $_comps[gwatt]") == "_gwatt\n"
    )
    assert place.run("fish", "-c", "complete -C 'gwatt doc'").startswith("doctor")

    call(*enter, *APT, "purge", "gwatt")
    assert list(root.glob("usr/**/*gwatt*")) == []
