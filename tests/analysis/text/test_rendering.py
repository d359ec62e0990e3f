from fusionerr.analysis.text.phrases import shown
from fusionerr.analysis.text.rendering import Section, as_text
from fusionerr.display.table import Table

SECTIONS = [
    Section("a", "Why", ["Just so."]),
    Section("b", "Size", [Table(["L", 1, 22, 333], [["vote", "x", "y", "z"]])]),
]


def test_a_title_opens_its_paragraph_or_heads_its_table():
    assert as_text(SECTIONS) == "Why. Just so.\n\nSize    1  22  333\n  vote  x   y    z"


def test_columns_that_do_not_fit_follow_below():
    assert as_text(SECTIONS[1:], 13) == "Size    1  22\n  vote  x   y\nSize    333\n  vote    z"


def test_empty_lines_give_way_on_a_short_screen():
    assert "\n\n" in as_text(SECTIONS, height=5)
    assert "\n\n" not in as_text(SECTIONS, height=4)


def test_a_long_label_is_cut_by_its_width_on_the_screen():
    assert shown("猫" * 9, 9) == "猫猫猫..."
    assert shown("猫" * 4, 9) == "猫" * 4
