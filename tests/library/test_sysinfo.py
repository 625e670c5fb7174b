"""gwatt.sysinfo has the names and shapes of SparseML's module."""

import importlib.metadata
import signal
import subprocess
import sys

import pytest
from environments import distribution
from support import write_tree

from gwatt import sysinfo

# DeepSparse's keys, as of its release 1.8.0.
CPU_KEYS = {
    str: "vendor isa architecture vendor_id vendor_model",
    bool: "vnni bf16 dotprod i8mm vbmi vbmi2 zen1",
    int: "num_sockets cores_per_socket threads_per_core available_sockets num_cores num_numa "
    "available_cores_per_socket available_threads_per_core num_hw_threads available_num_cores "
    "available_num_hw_threads available_num_numa available_num_sockets "
    "l1_instruction_cache_size l1_data_cache_size l2_cache_size l3_cache_size",
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "packages")
    return lambda files: write_tree(tmp_path / "packages", files)


def test_the_keys_and_the_command_agree(release):
    facts = sysinfo.get_ml_sys_info()
    for kind, keys in CPU_KEYS.items():
        assert {type(facts[key]) for key in keys.split()} == {kind}
    assert facts["available_instructions"] == [facts["isa"].upper()]
    assert facts["version_info"]["onnxruntime"] == importlib.metadata.version("onnxruntime")
    (command,) = release.lines("info", "--json", "--python", sys.executable)
    assert {key: command[key] for key in facts} == facts


def test_nothing_is_imported_or_printed_here_even_where_children_are_ignored():
    code = f"""
import signal, sys
signal.signal({signal.SIGCHLD}, signal.SIG_IGN)
from gwatt.sysinfo import *
print(available_ml_engines(), repr(ml_engines_errors()), "onnxruntime" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    missing = """ModuleNotFoundError("No module named 'deepsparse'")"""
    assert done.stdout == f"['ort_cpu'] {{'deepsparse': {missing}, 'onnxruntime': None}} False\n"
    assert done.stderr == ""


def test_engines_come_in_order_and_nightlies_count(install):
    install({"deepsparse/__init__.py": "", **distribution("sparseml-nightly", "1.8.0.2")})
    assert sysinfo.available_ml_engines() == ["deepsparse", "ort_cpu"]
    assert list(sysinfo.get_ml_version_info()) == ["sparseml", "onnxruntime", "deepsparse", "onnx"]
    assert sysinfo.get_ml_version_info()["sparseml"] == "1.8.0.2"


@pytest.mark.parametrize(
    ("code", "base", "name", "words"),
    [
        ("raise OSError('no AVX2')", OSError, "OSError", "^no AVX2$"),
        ("raise KeyError('k')", KeyError, "KeyError", "^'k'$"),
        ("class Odd(ValueError): pass\nraise Odd('é')", ValueError, "Odd", "^é$"),
        ("b'\\xff'.decode()", UnicodeError, "UnicodeDecodeError", "invalid start byte"),
        ("import absent", ModuleNotFoundError, "ModuleNotFoundError", "absent"),
        ("raise SystemExit(2)", ImportError, "ImportError", "SystemExit"),
        ("import os; os.abort()", ImportError, "ImportError", "SIGABRT"),
    ],
)
def test_an_error_is_rebuilt(install, code, base, name, words):
    install({"deepsparse/__init__.py": code, "onnxruntime/__init__.py": ""})
    errors = sysinfo.ml_engines_errors()
    assert (type(errors["deepsparse"]).__name__, errors["onnxruntime"]) == (name, None)
    with pytest.raises(base, match=words):
        raise errors["deepsparse"]


def test_a_hang_is_an_import_error(install):
    install({"onnxruntime/__init__.py": "import time; time.sleep(99)"})
    assert type(sysinfo.ml_engines_errors(timeout=0.2)["onnxruntime"]) is ImportError
    with pytest.raises(ValueError, match="above 0"):
        sysinfo.available_ml_engines(timeout=0)
