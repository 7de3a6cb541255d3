"""What `import tracktune` offers."""

import inspect
import typing

import pytest

import tracktune

PUBLIC = {name: getattr(tracktune, name) for name in tracktune.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
FUNCTIONS |= {f"Cluster.{name}": getattr(tracktune.Cluster, name) for name in ("submit", "jobs", "logs", "stop")}


def own_types_in(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("tracktune."):
        yield annotation
    for part in typing.get_args(annotation):
        yield from own_types_in(part)


def test_a_function_stays_one_once_every_module_is_loaded():
    """A package of the same name, such as `report`, would take its place."""
    assert {name: getattr(tracktune, name) for name in PUBLIC} == PUBLIC
    assert inspect.isfunction(tracktune.report)


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isclass(value)])
def test_a_class_has_a_docstring_of_its_own(name):
    docstring = vars(PUBLIC[name]).get("__doc__")
    assert docstring
    assert not docstring.startswith(f"{name}("), "that one is a dataclass's own"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_each_argument_and_returns_public_types(name):
    signature = inspect.signature(FUNCTIONS[name])
    docstring = inspect.getdoc(FUNCTIONS[name])
    assert [argument for argument in signature.parameters if f"{argument}: " not in docstring] in ([], ["self"])
    assert set(own_types_in(signature.return_annotation)) <= set(PUBLIC.values())


def test_the_types_in_a_search_result_are_public():
    reached = set()
    unvisited = [tracktune.Record]
    while unvisited:
        model = unvisited.pop()
        reached.add(model)
        unvisited += [kind for field in model.model_fields.values() for kind in own_types_in(field.annotation)]
    assert tracktune.Winner in reached
    assert reached <= set(PUBLIC.values())
