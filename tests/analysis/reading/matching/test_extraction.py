import json
import os
import re
from pathlib import Path

import pytest

import fusionerr as fe
from fusionerr.analysis.reading.matching.extraction import extractor, looks_like_completion

FOLDER = os.environ.get("FUSIONERR_DATA")

BOXED = {
    r"first \boxed{1}, then $\boxed{\frac{a}{b^{2}}}$.": r"\frac{a}{b^{2}}",
    r"\boxed{\left\{ x \right.} and {more}": r"\left\{ x \right.",
    r"\boxed{a \\} b}": r"a \\",
    "\\fbox { 7\n}": "7",
    r"\boxed{\boxed{5}}": "5",
    r"\boxed{1} or \(\boxed 5\).": "5",
    r"so \boxed -2.5.": "-2.5",
    r"$\boxed\frac{1}{2}$": r"\frac{1}{2}",
    r"\boxed{3}, as I was to put it in \boxed{ }": "3",
    r"\boxed{3}, or rather \boxed{\frac{1}{": "3",
    r"} \boxed{cut off, \boxed{4}": "4",
    r"use \boxed to give it": None,
    r"\boxedeq{3} and 4": None,
    "": None,
}
NUMBERS = {
    "3 apples and then 18.": "18",
    "it is -7": "-7",
    "x=−7.50 °C": "-7.5",
    "a loss of -$1,234,567.80!": "-1234567.8",
    r"\$-5": "-5",
    r"\boxed{10{,}080}": "10080",
    r"10,\!080": "10080",
    **{f"It is 12{gap}400 m.": "12400" for gap in ["\xa0", "\u202f", "\u2009", "'", "~", "\\ "]},
    "It is 12\xa0400,5 m.": "12400.5",
    "12 400": "12400",
    "some 12 000 people": "12000",
    "about 1 200 000": "1200000",
    "in round 3 400 were left": "400",
    "Rs 12,34,567": "1234567",
    "it is \u20115": "-5",
    "€18.00": "18",
    "100": "100",
    "070": "70",
    "-0.0": "0",
    "about .5": "0.5",
    "Done.5 are left": "5",
    "wait...5": "5",
    "1,2,3": "3",
    **dict.fromkeys(["3,5 kg", "3,5", "(3,50 €)", r"\boxed{3,5}", "$3{,}5$", "so,3,5."], "3.5"),
    "1,2345": "1.2345",
    "it is -0,125 m": "-0.125",
    "1.234,56 €": "1234.56",
    "1.234.567 people": "1234567",
    "1234,567": "1234.567",
    "2,5e3": "2.5e3",
    **dict.fromkeys(["at (3,5)", "in [-3,5)", r"\{3,5\}", "3, 5", "1,3,5", "x_3,5"], "5"),
    "0.5,1.5": "1.5",
    "pages 10-15": "15",
    "10%–15%": "15",
    "9 - 4": "4",
    "(a+b)-4": "4",
    "on 2024-03-15": "15",
    "on 3/15/2024": "2024",
    "COVID-19": "19",
    "so -3/4.": "-3/4",
    r"-\dfrac{3}{4}": "-3/4",
    r"\frac{-3}{4}": "-3/4",
    r"\frac34": "3/4",
    "2 1/2 cups": "5/2",
    r"2\frac{1}{2}": "5/2",
    "1.5e-3": "1.5e-3",
    r"6.02 \times 10^{23}": "6.02e23",
    r"12 m^2 of CO2 for x_1 in cm^{3}": "12",
    r"x\approx5": "5",
    "__42__\n\nHope that helps.": "42",
    "答案是42。": "42",
    "none - at all.": None,
}
CHOICES = {
    **dict.fromkeys(
        [
            *("B", "b", "(B)", "B.", "B) Paris", "**B**", "**B. Paris**", "[B]", "Answer: B"),
            *("**Answer:** B", "ANSWER:\n\n$B$", "the answer is (b).", "answer is option B, as"),
            *(r"\boxed{B}", r"\boxed{\text{(B)}}", r"\boxed{\textbf{B. } 4}", "<answer>B</answer>"),
            *('{"answer": "B"}', "I would pick B.", "I go with option B here", "答案是B"),
            "The answer is A. No, the answer is B.",
            "(A) fails, which leaves (B). A good question, I think.",
            "The correct choice is B.\n(A) is too small.\n(C) is too large.",
            "So B is the correct answer, unlike (D).",
            *("(B) vitamin C", "B. Vitamin C", "(b) vitamin C", "B: vitamin C", "B - vitamin C."),
            *("**B** hepatitis A", "I pick (B) vitamin C.", "(B) E. coli", "B) Plan C"),
            *("(B) Both A and C", "B. Both A and C.", "(B) Both (A) and (C)", "(B) A, C or D."),
            *("(B) The blood type is A.", "(B) Vitamin C is correct.", "Option B, vitamin D."),
            *("(A) is too small, so B.", "(A) is too small. It is B.", "Not (A) but (B)"),
            *("(A) is wrong and B is correct", "I rule out (A) and (B) is left", "Definitely B."),
            *("Between (A) and (B), I prefer (B).", "The answer is (B) vitamin C"),
            *("B) Option C is wrong", "B. Option C only", "**B)** Choice (D)", "(B), not (C)."),
            *("(B). Option C is clearly incorrect.", "I pick (B), since (A) isn't prime"),
            *("Option B rather than option D", "(B)\n(C) is wrong.\n**D** is also false."),
            *("(B) Not enough is known", "(B) False", "(B). It can't be (A)", "B) Not A"),
            *("B) Only option C", "B. Statement (D) holds", "(B). Answer choice C is wrong."),
            *("Answer A is incorrect, so (B).", "Answer: B is incorrect", "(A) Too small. So (B)"),
            "(B) Vitamin C\nScurvy comes from a lack of vitamin C.",
        ],
        "B",
    ),
    "The answer is A because it fits": "A",
    "A) Option C is wrong": "A",
    "Option C is wrong": None,
    "Answer: A": "A",
    "Answer: (I)": "I",
    "Answer: J": "J",
    **dict.fromkeys(
        [
            *("A cat sat, and so did I.", "Answer: I think not", "Answer: I'm not sure"),
            *("The answer is a prime", "Answer: A prime", "Answer: Both", "P(A) is small"),
            *("It is 25 °C.", "It takes 5 A.", "A: 18", "The answer is e.g. 4", ""),
        ]
    ),
}


@pytest.mark.parametrize(
    ("how", "cases"),
    [("boxed", BOXED), ("number", NUMBERS), ("choice", CHOICES)],
    ids=["boxed", "number", "choice"],
)
def test_answers_are_found_as_models_write_them(how, cases):
    assert {text: extractor(how)(text) for text in cases} == cases


@pytest.mark.parametrize(
    "piece", ["\\boxed{", "\\boxed \\a{", "{", "1", "1,000", "1/", " ", "\n", "answer: ", "(", "*"]
)
def test_a_model_stuck_in_a_loop_still_has_its_last_answer_found(piece):
    text = piece * (100_000 // len(piece)) + r" so \boxed{C 7}"
    found = [extractor(how)(text) for how in ("boxed", "number", "choice")]
    assert found == ["C 7", "7", "C"]


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        (r"\d+", "34"),
        (r"(\d*)", "34"),
        (r"A:(.*)", "34"),
        (r"B: (\d)|A: (\d)", "3"),
        (re.compile(r"a: (\d)\d$", re.IGNORECASE | re.MULTILINE), "3"),
        (r"C: (\d)", None),
        (r"done(.*)", None),
        (len, "16"),
        (lambda text: None, None),
        (lambda text: float("nan"), None),
        (lambda text: " ", None),
    ],
)
def test_a_pattern_gives_its_last_match_and_a_function_its_result(how, expected):
    assert extractor(how)("A: 12\nA: 34\ndone") == expected


@pytest.mark.parametrize(
    ("how", "error", "message"),
    [
        ("Boxed", ValueError, "must be.*'boxed'"),
        (r"\boxed", ValueError, "must be.*'boxed'"),
        ("last_number", ValueError, "must be.*'number'"),
        ("letter", ValueError, "must be 'boxed', 'number', 'choice', a regular expression or"),
        ("", ValueError, "must be 'boxed'"),
        (r"\boxed{(.*)}", ValueError, "double the backslash"),
        (r"(\d+", ValueError, "no regular expression: missing \\)"),
        (re.compile(b"x+"), TypeError, "must be 'boxed'"),
        (True, TypeError, "got True"),
        (str.split, TypeError, r"must return text, a number or None, got \['a', 'b'\]"),
        (int, ValueError, "extract was given 'a b'"),
    ],
)
def test_a_bad_way_to_extract_is_named(how, error, message):
    with pytest.raises(error, match=message):
        extractor(how)("a b")


def test_prose_is_told_from_answers_and_names():
    prose = ["The answer is 5", r"So $\boxed{5}$", "3 + 4\n#### 7", "she buys two more eggs " * 3]
    bare = ["5", r"\boxed{5}", r"\text{no real roots}", "x + y " * 50, "tiger shark, sea tiger", ""]
    assert [text for text in prose + bare if looks_like_completion(text)] == prose


@pytest.mark.skipif(not FOLDER, reason="FUSIONERR_DATA names no folder of real files")
def test_the_last_number_gives_the_verdicts_of_gsm8k():
    lines = Path(FOLDER, "logs/gsm8k_solutions_first60.jsonl").read_text("utf-8").splitlines()
    number = extractor("number")
    for record in map(json.loads, lines):
        for member in (value for value in record.values() if isinstance(value, dict)):
            right = number(member["solution"]) == number(record["ground_truth"])
            assert right == member["is_correct"]


@pytest.mark.parametrize("gap", ["\xa0", "\u202f"])
def test_a_no_break_space_reaches_extraction_and_is_a_space_in_a_label(gap):
    assert fe.analyze([[f"It is 12{gap}400 m."]], ["12400"], extract="number").errors["vote"] == 0
    assert fe.analyze([[f"1{gap}2{gap}m"]], ["1 2 m"], normalize=False).errors["vote"] == 0
