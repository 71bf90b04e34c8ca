"""The pages under docs/reference/ show every exported name, and all that they show is explained."""

import re

import griffe
import pytest
import yaml

from tests.support.processes import ROOT

PAGES = {page.stem: page.read_text() for page in sorted(ROOT.glob("docs/reference/*.md"))}


@pytest.fixture(scope="module")
def package():
    return griffe.load("handrail", search_paths=[ROOT / "src"], docstring_parser="google")


def entries(page):
    """Each `::: path` of a page, with its options for mkdocstrings."""
    found = re.findall(r"^::: (\S+)\n((?:    .*\n)*)", page, re.M)
    return {path: (yaml.safe_load(block) or {}).get("options", {}) for path, block in found}


def shown(package, page):
    """Yield each object that mkdocstrings puts on a page, and whether it shows a constructor."""

    def walk(item, members=None, filters=(), merge_init_into_class=True, **_):
        yield item, merge_init_into_class
        if members is None and (item.is_class or item.is_module):
            own = [name for name, x in item.all_members.items() if not x.is_imported]
            hidden = "|".join(["^_", *(each.removeprefix("!") for each in filters)])
            members = item.exports if item.is_module and item.exports else own
            members = [name for name in members if not re.search(hidden, name)]
        for name in members or ():
            yield from walk(item.all_members[name], None, filters, merge_init_into_class)

    for path, options in entries(page).items():
        yield from walk(package.modules_collection[path], **options)


def explained(*items):
    """The names under `Args:` in the docstrings of `items`."""
    sections = [section for x in items if x.docstring for section in x.docstring.parsed]
    return {x.name.lstrip("*") for s in sections if s.kind.value == "parameters" for x in s.value}


def gaps(item, has_init, everything):
    if not item.docstring:
        yield item.path
        return
    if item.is_class and has_init and "__init__" in item.members and item["__init__"].lineno:
        function = item["__init__"]  # the generated one of a dataclass has no line
        known = explained(item, function) | {k for k, x in item.members.items() if x.docstring}
    elif item.is_function:
        function, known = item, explained(item)
        is_tool = any(x.callable_path.endswith(".tool") for x in item.decorators)
        if is_tool or "async form of `" in item.docstring.value:
            return  # a tool's docstring is written for the model
    else:
        return
    for parameter in function.parameters:
        if str(parameter.annotation).startswith("Unpack["):
            options = item.modules_collection[parameter.annotation.slice.canonical_path]
            if options.canonical_path not in everything:
                yield f"{options.canonical_path} is on no page"
        elif parameter.name not in {"self", "cls", *known} and parameter.name[0] != "_":
            yield f"{item.path}({parameter.name})"


@pytest.fixture(scope="module")
def everything(package):
    return {item.canonical_path for page in PAGES.values() for item, _ in shown(package, page)}


@pytest.mark.parametrize("name", sorted(PAGES))
def test_all_that_is_shown_is_explained(name, package, everything):
    found = [gap for each in shown(package, PAGES[name]) for gap in gaps(*each, everything)]
    assert not found, "\n".join(found)


def test_every_exported_name_is_shown(package, everything):
    modules = re.findall(r"^#+ `(handrail[\w.]*)`$", "".join(PAGES.values()), re.M)
    modules = [package.modules_collection[path] for path in modules]
    exported = {module[name].canonical_path for module in modules for name in module.exports or ()}
    assert exported - everything == set()
