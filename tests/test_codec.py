import json
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro import codec
from ro.codec import Omittable


class Colour(StrEnum):
    RED = "red"
    BLUE = "blue"


class Leaf(NamedTuple):
    name: str
    colour: Colour
    size: int | None = None


class Branch(NamedTuple):
    leaves: list[Leaf]
    by_name: Mapping[str, Leaf | None]
    tags: frozenset[str]
    words: Sequence[str]
    place: Path
    best: Omittable[Leaf] = None


leaves = st.builds(Leaf, st.text(), st.sampled_from(Colour), st.none() | st.integers())
branches = st.builds(
    Branch,
    st.lists(leaves),
    st.dictionaries(st.text(), st.none() | leaves),
    st.frozensets(st.text()),
    st.lists(st.text()).map(tuple),
    st.text().map(Path),
    st.none() | leaves,
)


@given(branches)
def test_a_record_comes_back_with_its_types(branch):
    assert repr(codec.loads(Branch, codec.dumps(branch))._replace(tags=None)) == repr(
        branch._replace(tags=None)
    )
    assert codec.loads(Branch, codec.dumps(branch)).tags == branch.tags


@given(leaves)
def test_fields_can_be_moved_and_added(leaf):
    class Later(NamedTuple):
        size: int | None
        colour: Colour
        name: str
        age: int = 7

    assert codec.loads(Later, codec.dumps(leaf)) == Later(leaf.size, leaf.colour, leaf.name, 7)


def test_only_an_omittable_field_is_left_out_when_none():
    branch = Branch([Leaf("a", Colour.RED)], {}, frozenset(), (), Path("p"))
    stored = json.loads(codec.dumps(branch))
    assert "best" not in stored
    assert stored["leaves"] == [{"name": "a", "colour": "red", "size": None}]


@pytest.mark.parametrize(
    "stored", [["a", "red"], {"name": "a"}, {"name": "a", "colour": "red", "sise": 1}]
)
def test_a_value_of_another_shape_is_never_misread(stored):
    with pytest.raises(TypeError):
        codec.decode(Leaf, stored)


@pytest.mark.parametrize("kind", [tuple[str, int], Leaf | Branch])
def test_a_type_that_names_cannot_carry_is_refused(kind):
    with pytest.raises(TypeError):
        codec.decode(kind, [])
