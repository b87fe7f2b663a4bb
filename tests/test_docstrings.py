"""Every public call is documented in numpy's style, agrees with its signature, and has types."""

import dataclasses
import doctest
import inspect
import pkgutil
import re
from functools import cached_property
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

API_PAGE = (Path(__file__).resolve().parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
# Sections, parameters and returned values. numpydoc's other checks are about layout.
CHECKS = {"GL06", "GL07", "GL08", "PR01", "PR02", "PR03", "PR04", "PR07", "RT01", "RT03", "YD01"}
NEED_EXAMPLES = """Problem.from_samples Problem.from_means solve certify prove maxent load
HierarchicalMaxent HierarchicalMaxentCV referee.judge convex.Primal convex.Dual widths.safe"""


def shown_names():
    """Everything that the API page shows, with the members of its classes."""
    for kind, name in re.findall(r"\.\. auto(\w+):: ([\w.]+)", API_PAGE):
        members = pkgutil.resolve_name(name).__all__ if kind == "module" else []
        for full in [f"{name}.{member}" for member in members] or [name]:
            found = pkgutil.resolve_name(full)
            if inspect.isfunction(found) or is_our_class(found):
                yield full
            if is_our_class(found):
                yield from (f"{full}.{member}" for member in own_members(found))


def is_our_class(found):
    return inspect.isclass(found) and found.__module__.startswith("hme_cvx")


def own_members(cls):
    kinds = (property, cached_property, classmethod, type(own_members))
    return {
        name: None
        for base in filter(is_our_class, cls.__mro__)
        for name, member in vars(base).items()
        if isinstance(member, kinds) and not re.match(r"_|set_\w+_request", name)
    }


def faults(name):
    found = pkgutil.resolve_name(name)
    if isinstance(found, property | cached_property):
        return [] if inspect.getdoc(found) else ["no docstring"]
    sections = NumpyDocString(inspect.getdoc(found) or "")
    is_record = dataclasses.is_dataclass(found) or hasattr(found, "_fields")
    if inspect.isclass(found) and not sections["Parameters"]:
        described = {one for entry in sections["Attributes"] for one in entry.name.split(", ")}
        if issubclass(found, Exception):
            return [] if found.__doc__ else ["no docstring"]
        if is_record:  # results, which users read and do not construct
            fields = {one for one in inspect.signature(found).parameters if one[0] != "_"}
            unknown = {one for one in described - fields if not hasattr(found, one)}
            return [f"attribute {one}" for one in sorted((fields - described) | unknown)]
    untyped = [
        f"{one.name} has the type {one.annotation}"
        for one in inspect.signature(found).parameters.values()
        if re.search(r"\bAny\b|^object$|_empty", str(one.annotation)) and one.name != "self"
    ]
    return [text for code, text in validate(name)["errors"] if code in CHECKS] + untyped


@pytest.mark.parametrize("name", list(shown_names()))
def test_a_docstring_agrees_with_its_signature(name):
    assert not faults(name)


@pytest.mark.parametrize("name", list(shown_names()))
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(pkgutil.resolve_name(name)) or ""
    examples = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert not failed
    assert tried or name.removeprefix("hme_cvx.") not in NEED_EXAMPLES.split()


def outdated(problem, tol: "Any") -> float:  # noqa: F821
    """Stand for a call whose signature has changed.

    Parameters
    ----------
    problem : Problem
        Anything.
    tolerance : float
        The old name.
    """
    return tol


def test_an_outdated_docstring_fails():
    found = " ".join(faults(f"{__name__}.outdated"))
    for fault in ("{'tol'} not documented", "{'tolerance'}", "No Returns", "tol has the type Any"):
        assert fault in found
