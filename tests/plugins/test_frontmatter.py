import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.content import frontmatter

words = st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=1, max_size=8)
prose = st.lists(words, min_size=2, max_size=6)


@given(
    description=prose,
    joint=st.sampled_from([" ", ": ", ", "]),
    quoted=st.booleans(),
    key=st.sampled_from(["description", "Description", "DESCRIPTION"]),
    above=st.sampled_from(["", "\ufeff", "\n\n", "\ufeff \n"]),
    rule=st.sampled_from(["---", "---  "]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    body=st.lists(st.one_of(words, st.sampled_from(["---", "key: value", "{{ x }}"])), max_size=5),
)
def test_however_it_was_saved_it_reads_the_same(
    description, joint, quoted, key, above, rule, newline, body
):
    description, body = joint.join(description), "\n".join(body)
    value = json.dumps(description, ensure_ascii=False) if quoted else description
    saved = f"{above}{rule}\n{key}: {value}\ntools: [a, b]\n{rule}\n\n{body}\n".replace(
        "\n", newline
    )
    header, found_body = frontmatter.split(saved)
    assert (frontmatter.parse(header), found_body) == (
        {"description": description, "tools": ["a", "b"]},
        body,
    )


@given(
    st.lists(
        st.sampled_from([*"\n\n :-#[]{}\"'&*!|>?%@`a", "---\n", "key: ", "2024-13-45", "!!int "])
    ).map("".join)
)
def test_any_header_gives_fields_or_a_named_cause(header):
    with contextlib.suppress(ValueError):
        assert all(isinstance(key, str) for key in frontmatter.parse(header))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("# Title\n\n---\nname: a\n---\nBody", ("name: a\n", "# Title\n\nBody")),
        (
            "# Title\n\n---\n\nSome prose.\n\n---\nBody",
            ("", "# Title\n\n---\n\nSome prose.\n\n---\nBody"),
        ),
        (
            "# Title\n\n---\n\nNote: mind this.\n\n---\nBody",
            ("", "# Title\n\n---\n\nNote: mind this.\n\n---\nBody"),
        ),
        ("---\n---\nBody", ("", "Body")),
        ("---\nname: a\n---", ("name: a\n", "")),
    ],
)
def test_what_counts_as_front_matter(text, parts):
    assert frontmatter.split(text) == parts


def test_prose_that_trips_yaml_is_read_as_prose():
    header = (
        "description: Use when: it\n  rains\nargument-hint: [file] [line]\n"
        "note: `a` b\nmeta:\n  a: 1\n"
    )
    expected = {
        "description": "Use when: it rains",
        "argument-hint": "[file] [line]",
        "note": "`a` b",
        "meta": {"a": 1},
    }
    assert frontmatter.parse(header) == expected


def test_aliases_cannot_multiply_without_bound():
    header = "a0: &a0 {k: v}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)
    )
    with pytest.raises(ValueError, match="aliases"):
        frontmatter.parse_strictly(header)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b-c", "Null"]), st.text("aN :#'[,é\t\x85") | st.just("True")
        )
    )
)
def test_the_short_cut_for_plain_lines_agrees_with_yaml(pairs):
    header = "".join(f"{key}: {value}\n" for key, value in pairs)
    with contextlib.suppress(ValueError):
        by_yaml = {key.lower(): value for key, value in frontmatter.parse_strictly(header).items()}
        assert frontmatter.parse(header) == by_yaml
