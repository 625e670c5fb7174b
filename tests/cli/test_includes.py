"""Includes run one way, as docs/architecture.md says."""

import re

from support import ROOT

SOURCE = ROOT / "src"
FILES = {path.relative_to(SOURCE): path.read_text() for path in SOURCE.rglob("*.[ch]pp")}
FOLDERS = re.findall(r"^\| `src/(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
INCLUDES = [
    (file, (SOURCE / header).relative_to(SOURCE))
    for file, text in FILES.items()
    for header in re.findall(r'^#include "(.+)"', text, re.M)
    if (SOURCE / header).exists()
]


def test_a_folder_includes_only_those_above_it_in_the_table():
    assert set(FOLDERS) == {file.parts[0] for file in FILES}
    assert len(INCLUDES) > len(FILES)
    wrong = [
        f"{file} includes {header}"
        for file, header in INCLUDES
        if FOLDERS.index(header.parts[0]) > FOLDERS.index(file.parts[0])
    ]
    assert wrong == []


def test_the_library_includes_none_of_the_commands_dependencies():
    """Most are headers alone, so the linker would not tell."""
    dependency = re.compile(
        r"^#include <(boost/|CLI/|curl/|n?curses|pugixml|rapidjson/|zlib)", re.M
    )
    users = {file.parts[0] for file, text in FILES.items() if dependency.search(text)}
    assert users
    assert users <= set(FOLDERS[FOLDERS.index("api") + 1 :])
