"""Every public name says what it does, and names each of its arguments."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import causalconcept
from causalconcept import socrat

REFERENCE = (Path(__file__).parent.parent / "docs/python.md").read_text(encoding="utf-8")
CONTRACT = [
    getattr(import_module(module), name)
    for module, names in re.findall(r"^\| `(causalconcept\.[\w.]+)` \|(.*)", REFERENCE, re.M)
    for name in re.findall(r"`(\w+)`", names)
]
PUBLIC = [getattr(module, name) for module in (causalconcept, socrat) for name in module.__all__]
# Users get these from a method, and never call the class.
NOT_CALLED = {"Explainer", "Explanations", "SentenceVae", "Head"}


def members(owner):
    yield owner
    for name, member in vars(owner).items():
        member = getattr(member, "__func__", getattr(member, "fget", member))
        if inspect.isfunction(member) and (name == "__call__" or not name.startswith("_")):
            yield member


@pytest.mark.parametrize("owner", PUBLIC + CONTRACT, ids=lambda owner: owner.__name__)
def test_a_public_name_and_its_methods_describe_each_parameter(owner):
    for member in members(owner):
        # A dataclass without a docstring is given its signature as one.
        text = owner.__doc__ if member is owner else inspect.getdoc(getattr(owner, member.__name__))
        assert text and not text.startswith(f"{member.__name__}("), member
        built = inspect.isfunction(member) or {"__init__", "_fields"} & vars(member).keys()
        if built and member.__name__ not in NOT_CALLED:
            for name in inspect.signature(member).parameters.keys() - {"self", "cls"}:
                assert re.search(rf"^\s*{name}: |`{name}`", text, re.M), (member, name)


def test_the_contract_covers_what_the_guide_to_methods_imports():
    guide = (Path(__file__).parent.parent / "docs/extending.md").read_text(encoding="utf-8")
    imported = ", ".join(re.findall(r"^from causalconcept\S* import (.*)", guide, re.M))
    assert set(imported.split(", ")) <= {member.__name__ for member in CONTRACT}
