"""The API reference has every public name, and its docstrings give every argument and field.

A name is public if the docs or examples import it, or if it is in the `__all__` of a public module. A module is public
if it lies loose in `langur/`, or if a public name is taken from it.
"""

import re
from pathlib import Path

import griffe
import pytest
import yaml

import langur.connectors

ROOT = Path(__file__).parent.parent
ENTRY = re.compile(r"^::: (\S+)\n((?: +.*\n)*)", re.MULTILINE)
IMPORT = re.compile(r"^ *from (langur[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
# Each name that the reference shows, with its options for mkdocstrings.
ENTRIES = {
    name: (yaml.safe_load(options) or {}).get("options", {})
    for page in sorted(ROOT.glob("docs/api/*.md"))
    for name, options in ENTRY.findall(page.read_text("utf-8"))
}


@pytest.fixture(scope="module")
def modules():
    package = griffe.load("langur", search_paths=[ROOT], docstring_parser="google", allow_inspection=False)
    return package.modules_collection


def imported_names():
    """Return what the docs and the examples import from Langur."""
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.py")]
    return {
        f"{module}.{name.split()[0]}"
        for file in files
        for module, names in IMPORT.findall(file.read_text("utf-8"))
        for name in names.partition("#")[0].split(",")
        if name.strip()
    }


def shown_members(owner, options):
    if "members" in options:
        return [owner.all_members[name] for name in options["members"] or ()]
    hidden = [pattern.removeprefix("!") for pattern in options.get("filters", ["!^_"])]
    return [
        member
        for name, member in owner.members.items()
        if (member.is_exported or not member.is_imported) and not member.is_module
        if not any(re.search(pattern, name) for pattern in hidden)
    ]


def shown(one, options):
    """Give an object, and all that the reference shows below it, each with its options."""
    yield one, options
    if one.is_class or one.is_module:
        inherited = {key: value for key, value in options.items() if key != "members"}
        for member in shown_members(one, options):
            yield from shown(member, inherited)


def described(one):
    """Return the names that an object's docstring lists as arguments or attributes."""
    return {
        entry.name.lstrip("*")
        for section in (one.docstring.parsed if one.docstring else ())
        if section.kind.value in ("parameters", "attributes")
        for entry in section.value
    }


def arguments(function):
    names = [parameter.name for parameter in function.parameters]
    return {name for name in names if name not in ("self", "cls") and not name.startswith("_")}


def gaps(one, options):
    """Return what the reference would show of an object, or leave out of it, for want of a description."""
    if one.is_attribute:
        is_field = one.annotation is not None or "property" in one.labels or one.parent.is_module
        return {"its docstring"} if is_field and not (one.docstring or one.name in described_in(one.parent)) else set()
    missing = set() if one.docstring else {"its docstring"}
    if one.is_function:
        missing |= arguments(one) - described(one)
    elif one.is_class and "__init__" in one.members and options.get("merge_init_into_class", True):
        missing |= arguments(one["__init__"]) - described_in(one)
    return missing


def described_in(owner):
    """Return the arguments and fields that a class describes, in any of its docstrings."""
    fields = {name for name, member in owner.all_members.items() if not member.is_imported and member.docstring}
    return fields | described(owner) | (described(owner["__init__"]) if "__init__" in owner.members else set())


def test_docstrings_give_every_public_argument_and_field(modules):
    missing = [
        f"{one.canonical_path}: {gap}"
        for name, options in ENTRIES.items()
        for one, its_options in shown(modules[name], options)
        for gap in sorted(gaps(one, its_options))
    ]

    assert not missing, "Not described:\n" + "\n".join(missing)


def test_every_public_name_is_in_the_reference(modules):
    present = {one.canonical_path for name, options in ENTRIES.items() for one, _ in shown(modules[name], options)}
    names = imported_names() | ENTRIES.keys()
    public_modules = {name.rpartition(".")[0] for name in names} | {name for name in names if modules[name].is_module}
    public_modules |= {f"langur.{file.stem}" for file in ROOT.glob("langur/[!_]*.py")}
    names |= {f"{module}.{name}" for module in public_modules for name in modules[module].exports or ()}

    missing = sorted(name for name in names if modules[name].canonical_path not in present)

    assert not missing, f"Add to a page in docs/api: {', '.join(missing)}"


@pytest.mark.parametrize("name", langur.connectors.__all__)
def test_every_setting_of_a_connector_is_in_the_reference(name):
    fields = getattr(langur.connectors, name).model_fields.keys() - {"name"}

    assert fields <= set(ENTRIES[f"langur.connectors.{name}"]["members"] or ())
