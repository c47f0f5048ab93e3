import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.review.similarity import SAME_DEFECT, group_by_defect, likeness

# One defect in two wordings, with another between them.
FINDINGS = {
    "English": (
        "The cache is read without holding the lock, so two writers race",
        "parse_date crashes on an empty string",
        "Race between writers: reading the cache does not hold the lock",
    ),
    "Russian": (
        "Кэш читается без блокировки, поэтому возникает гонка записей",
        "Разбор даты падает на пустой строке",
        "Гонка при записи: чтение кэша идёт без блокировок",
    ),
    "Chinese": (
        "读取缓存时没有加锁，导致写入竞争",
        "日期解析遇到空字符串会崩溃",
        "写入竞争：读取缓存没有加锁",
    ),
    "Thai": ("อ่านแคชโดยไม่ล็อกทำให้เขียนชนกัน", "แปลงวันที่พังเมื่อสตริงว่าง", "การเขียนชนกันเพราะอ่านแคชโดยไม่ล็อก"),
}


def groups_of(*texts):
    """Group texts that are each by another reviewer."""
    return group_by_defect(texts, [str(index) for index in range(len(texts))])


@pytest.mark.parametrize("language", FINDINGS)
def test_a_rewording_is_recognised_among_very_few(language):
    first, other, again = FINDINGS[language]
    assert groups_of(first, other, again) == [[0, 2], [1]]
    assert groups_of(first, again) == [[0, 1]]
    assert groups_of(first, other) == [[0], [1]]
    assert likeness(first, again) >= SAME_DEFECT > likeness(first, other)


def test_one_mistake_in_two_places_stays_two_defects():
    texts = [
        f"{name} {fault}"
        for fault in ("never closes its file", "leaves its file open")
        for name in ("load", "save")
    ]
    assert group_by_defect(texts, ["codex", "codex", "claude", "claude"]) == [[0, 2], [1, 3]]


def test_findings_without_words_are_never_merged():
    assert groups_of("", "", "?!") == [[0], [1], [2]]


texts = st.text("ab c語", max_size=20) | st.text(max_size=20)


@given(st.lists(st.tuples(texts, st.sampled_from("xyz")), max_size=12))
def test_each_finding_is_in_one_group_apart_from_its_reviewers_others(findings):
    found = group_by_defect([text for text, _ in findings], [reviewer for _, reviewer in findings])
    assert sorted(index for group in found for index in group) == list(range(len(findings)))
    assert all(len({findings[index][1] for index in group}) == len(group) for group in found)


@given(texts, texts)
def test_likeness_is_a_symmetric_share(a, b):
    assert 0 <= likeness(a, b) == likeness(b, a) <= 1
