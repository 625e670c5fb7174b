"""The structure that docs/internals/architecture.md describes."""

import re
from collections import Counter
from graphlib import TopologicalSorter

from support import ROOT

SOURCE = ROOT / "src"
FILES = {str(path.relative_to(SOURCE)): path.read_text() for path in SOURCE.rglob("*.[ch]pp")}
ARCHITECTURE = (ROOT / "docs/internals/architecture.md").read_text()
FOLDERS = re.findall(r"^\| `src/([\w/]+)` \|", ARCHITECTURE, re.M)
INCLUDES = [
    (file, header)
    for file, text in FILES.items()
    for header in re.findall(r'^#include "(.+)"', text, re.M)
    if header in FILES
]


def rank(file):
    (found,) = (row for row, folder in enumerate(FOLDERS) if file.startswith(f"{folder}/"))
    return found


def test_the_table_lists_the_tiers_in_their_order():
    tiers = [folder.split("/")[0] for folder in FOLDERS]
    assert list(dict.fromkeys(tiers)) == ["lib", "hooks", "pipeline", "render", "features", "cli"]
    assert tiers == sorted(tiers, key=tiers.index)
    assert {rank(file) for file in FILES} == set(range(len(FOLDERS)))


def test_a_folder_includes_only_those_above_it_in_the_table():
    assert len(INCLUDES) > len(FILES)
    assert [(file, header) for file, header in INCLUDES if rank(header) > rank(file)] == []


def test_no_headers_include_each_other_in_a_circle():
    graph = TopologicalSorter()
    for file, header in INCLUDES:
        graph.add(file, header)
    assert len(list(graph.static_order())) > len(FOLDERS)


def test_the_library_includes_none_of_the_commands_dependencies():
    """Most are headers alone, so the linker would not tell."""
    dependency = re.compile(
        r"^#include <(boost/|CLI/|curl/|n?curses|pugixml|rapidjson/|yaml|zlib|zstd)", re.M
    )
    users = {file.split("/")[0] for file, text in FILES.items() if dependency.search(text)}
    assert users == {"pipeline", "features", "cli"}


def test_each_header_opens_by_saying_what_it_is_for():
    headers = {file: text for file, text in FILES.items() if file.endswith(".hpp")}
    assert [file for file, text in headers.items() if not text.startswith("// ")] == []


def test_no_two_types_share_a_name():
    """A nested type is named by its outer type too, and does not count."""
    declaration = re.compile(
        r"^(?:struct|class|enum class|enum|using) (\w+)(?: final)? [:{=]", re.M
    )
    names = Counter(name for text in FILES.values() for name in declaration.findall(text))
    assert len(names) > len(FILES) / 2
    assert [name for name, count in names.items() if count > 1] == []
