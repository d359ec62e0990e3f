import random

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from fusionerr.analysis.reading.source import read

VOTES = ["10,ann,cat", "10,bob,dog", "2,cy,dog", "2,ann,", "7,dee,cat"]
LONG = "item,worker,label\n" + "\n".join(VOTES)
TRUTH = "item,truth\n10,cat\n2,dog\n99,cat\n"
ITEMS = [("dog", [None, "dog"]), ("cat", ["cat", "dog"])]


def test_a_long_table_joins_its_truths_by_id_and_says_what_is_dropped(save, decoded):
    ensemble = read(save(LONG), save(TRUTH, "truth.csv"))
    assert decoded(ensemble) == ITEMS
    assert ensemble.items.tolist() == ["2", "10"]
    assert [ensemble.members[j] for j in ensemble.voters] == ["ann", "cy", "ann", "bob"]
    assert ensemble.without_truth.N == 1
    assert ensemble.notes.dropped == [
        "1 truth without votes: '99'",
        "1 item without a truth: '7'",
        "1 member with no vote on the items kept: 'dee'",
    ]


def test_the_order_of_a_long_table_changes_no_code(save):
    truth = save(TRUTH, "truth.csv")
    first = read(save(LONG), truth)
    for seed in range(4):
        rows = random.Random(seed).sample(VOTES, len(VOTES))
        other = read(save("item,worker,label\n" + "\n".join(rows)), truth)
        for name in ("votes", "voters", "truth", "starts", "labels", "members"):
            assert np.array_equal(getattr(other, name), getattr(first, name))


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("item,member,label,truth", {}),
        ("Task,Annotator ID,Response,Gold", {}),
        ("question,model,prediction,label", {}),
        ("q,who,said,key", {"item": "Q", "member": "who", "label": "said", "truth": "key"}),
        ("q,who,said,truth", {"layout": "long"}),
    ],
)
def test_a_long_table_may_state_each_truth_once(header, options, save, decoded):
    rows = "\n10,ann,cat,cat\n10,bob,dog,\n2,cy,dog,dog\n2,ann,,dog\n"
    assert decoded(read(save(header + rows), **options)) == ITEMS


def test_a_row_number_is_not_the_item_of_a_long_table(save):
    assert read(save("id,question,rater,label,truth\n1,q,ann,x,x\n2,q,bob,x,x\n")).N == 1


def test_a_long_table_in_which_all_vote_on_all_is_complete(save):
    ensemble = read(save("item,worker,label,truth\n1,b,x,x\n2,a,y,y\n1,a,y,x\n2,b,y,y\n"))
    assert ensemble.table.tolist() == [[1, 0], [1, 1]]


def test_a_long_table_without_members_holds_repeated_samples(save, decoded):
    ensemble = read(save("id,answer,gold\n1,x,x\n2,y,y\n1,z,x\n"))
    assert decoded(ensemble) == [("x", ["x", "z"]), ("y", ["y"])]
    assert not ensemble.named


def test_a_row_given_twice_counts_once(save, decoded):
    assert decoded(read(save(LONG + "\n10,ann,cat"), {10: "cat", 2: "dog"})) == ITEMS


def test_sparse_members_and_open_labels_take_no_dense_table(save):
    rows = "".join(f"{i // 2},w{i},a{i},a{i // 2 * 2}\n" for i in range(20_000))
    ensemble = read(save("item,worker,label,truth\n" + rows))
    assert len(ensemble.votes) == len(ensemble.members) == len(ensemble.labels) == 20_000
    assert ensemble.right.tolist() == [True, False] * 10_000


@pytest.mark.parametrize(
    ("votes", "truth", "message"),
    [
        (LONG + "\n10,ann,dog", TRUTH, r"'ann' votes twice.*\(line 2\).*\(line 7\)"),
        (LONG + "\n,ann,dog", TRUTH, "line 7 has nothing in column 'item'"),
        (LONG, TRUTH + "2,cat\n", r"truth.csv: item '2' has conflicting.*line 3.*line 5"),
        (LONG, "item,truth\nq2,dog\n", "no item has a truth"),
        (LONG, "truth\ndog\ncat\ncat\n", "the items' ids on both sides"),
        ("a,b\nx,x\nx,y\n", "truth\nx\n", "1 truth for 2 items"),
        ("a,b\nx,x\nx,y\nx,y\n", "id,truth\n1,x\n2,y\n", "2 truths for 3 items"),
        ("id,who,said\n1,a,x\n1,b,x\n2,a,x\n2,b,y\n", "id,truth\n1,x\n", "as in a long table"),
    ],
)
def test_what_cannot_be_matched_is_refused(votes, truth, message, save):
    with pytest.raises(ValueError, match=message):
        read(save(votes), save(truth, "truth.csv"))


@pytest.mark.parametrize(
    "truth",
    ["id,truth\nb,y\na,x\n", "label;ID\ny;b\nx;a\n", "truth\nx\ny\n", "Gold\r\nx\r\ny\r\n"],
)
def test_a_wide_table_takes_truths_by_id_or_in_order(truth, save, decoded):
    ensemble = read(save("id,m,n\na,x,x\nb,x,y\n"), str(save(truth, "truth.csv")))
    assert decoded(ensemble) == [("x", ["x", "x"]), ("y", ["x", "y"])]


@pytest.mark.parametrize("truths", ["xyx", "xyy", "zyy"])
def test_a_list_of_truths_needs_no_header(truths, save, decoded):
    ensemble = read(save("m,n\nx,x\nx,y\ny,y\n"), save("\n".join(truths), "truth.txt"))
    assert [truth for truth, _ in decoded(ensemble)] == list(truths)


@pytest.mark.parametrize(
    ("name", "cell"),
    [("ID", "{}"), ("", "{}"), ("photoId", "{}"), ("n", "{}"), ("pic", "{}.png"), ("split", "dev")],
)
def test_an_id_or_a_remark_is_not_a_member(name, cell, save):
    rows = "".join(f"{cell.format(i)},{i % 3},{i % 2},{i % 3}\n" for i in range(12))
    assert read(save(f"{name},a,b,truth\n{rows}")).members == ("a", "b")


def test_members_may_be_named_like_other_things(save):
    ensemble = read(save("id,model,text,image,label\n1,x,x,y,x\n2,y,y,y,y\n"))
    assert ensemble.members == ("model", "text", "image")


def test_a_member_whose_open_answers_all_differ_is_still_a_member(save):
    rows = "".join(f"{7 * i * i + 1000},{i},{i}\n" for i in range(30))
    assert read(save("weak,strong,gold\n" + rows)).members == ("weak", "strong")


def test_a_column_that_shares_no_label_is_warned_of_and_can_be_ignored(save):
    path = save("a,b,colour,truth\nx,x,red,x\nx,y,red,y\n")
    assert "'colour'" in read(path).notes.warnings[0]
    assert read(path, ignore="Colour").members == ("a", "b")


def test_members_that_share_a_name_are_all_kept(save):
    assert read(save("tree,tree,truth\nx,y,x\n")).members == ("tree", "tree (2)")


def test_a_truth_that_is_neither_a_column_nor_a_file_lists_the_columns(save):
    with pytest.raises(ValueError, match="truth is 'gold', which is not one of 'a', 'b'"):
        read(save("a,b\n1,2\n"), "gold")
    with pytest.raises(FileNotFoundError):
        read(save("a,b\n1,2\n"), "absent.csv")


@pytest.mark.parametrize("options", [{}, {"label": "answer"}])
def test_a_column_of_scores_names_no_members(options, save):
    ensemble = read(save("item,answer,score,gold\n1,x,0.9,x\n1,y,2,x\n"), **options)
    assert (ensemble.named, ensemble.scores.tolist()) == (False, [0.9, 2])


def test_a_column_of_fractions_names_no_members(save):
    assert not read(save("item,a,prm,gold\n1,x,.9,x\n1,y,.2,x\n1,y,.3,x\n"), label="a").named


@pytest.mark.parametrize("last", ["Total,,5", "TOTAL:,4,5", "All,4,5"])
def test_a_long_table_may_end_in_a_total(last, save, decoded):
    assert decoded(read(save(f"{LONG}\n{last}"), save(TRUTH, "truth.csv"))) == ITEMS


def test_the_word_total_may_be_an_item(save):
    assert read(save("item,worker,label,truth\nred,u,adj,adj\ntotal,u,adj,noun\n")).N == 2


def test_a_member_that_is_always_wrong_is_no_remark(save):
    path = save("m1,m2,m3,shift,truth\n" + "x,y,z,day,x\ny,y,z,night,y\n" * 3)
    assert read(path).members == ("m1", "m2", "m3")
    assert read(path, keep=["m1", "shift"]).members == ("m1", "shift")


def test_formulas_that_xlsxwriter_left_at_0_are_refused(tmp_path):
    def saved(value):
        with xlsxwriter.Workbook(tmp_path / "votes.xlsx") as book:
            page = book.add_worksheet()
            page.write_row(0, 0, ["a", "b", "truth"])
            page.write_row(1, 0, [1, 0])
            page.write_formula(1, 2, "=A2", None, value)
        return tmp_path / "votes.xlsx"

    assert read(saved(1)).right.tolist() == [True, False]
    with pytest.raises(ValueError, match="C2 holds a formula that was never computed"):
        read(saved(0))


def test_a_confidence_beside_labels_is_no_member(save):
    rows = "".join(f"{i % 2},0.{51 + i},1,{i % 2}\n" for i in range(30))
    ensemble = read(save("a,a_conf,b,truth\n" + rows))
    assert (ensemble.members, ensemble.profiles) == (("a", "b"), None)


def test_a_column_that_may_be_a_member_in_other_words_is_not_dropped_in_silence(save):
    path = save("tree,svm,truth\n" + "cat,0,cat\ndog,1,dog\n" * 2)
    assert "'svm'" in read(path).notes.warnings[0]


def test_without_a_truth_a_member_that_seldom_agrees_is_still_one(save):
    rows = "".join(f"a{7 * i},{'ba'[i % 5 == 0]}{7 * i}\n" for i in range(50))
    assert read(save("big,small\n" + rows), False).members == ("big", "small")


def test_a_long_table_with_ids_for_its_annotations_is_not_label_studios(save):
    path = save("id,annotation_id,item,annotator,label,truth\n1,7,q,u,x,x\n2,8,q,v,x,x\n")
    assert read(path).N == 1


@pytest.mark.parametrize(
    "text",
    [
        "id,seen,a,b,c,truth\n1,2026-01-02,x,y,z,x\n2,2026-01-02,x,x,x,x",
        "item,worker,label,truth\n1,c,z,x\n1,a,x,x\n1,b,y,x",
        '{"gold": "x", "answers": {"a": "x", "b": "y", "c": "z"}}',
    ],
)
def test_members_are_kept_by_position(text, save, decoded):
    ensemble = read(save(text), keep=[0, 2])
    assert (ensemble.members, decoded(ensemble)[0]) == (("a", "c"), ("x", ["x", "z"]))


def test_numbers_to_keep_are_names_where_members_are_numbered(save):
    path = save("item,worker,label,truth\n1,1,x,x\n1,2,y,x\n1,3,y,x")
    assert read(path, keep=[1, 2]).members == ("1", "2")
    with pytest.raises(ValueError, match="keep is '0', which is not one of '1', '2', '3'"):
        read(path, keep=[0, 2])


@pytest.mark.parametrize("first", ["-,-,-,-", "--,-,--,-"])
def test_a_first_row_of_minus_signs_is_votes(first, save):
    assert read(save(f"a,b,c,truth\n{first}\n+,+,--,+\n{first}\n+,-,+,+\n")).N == 4


def test_numbers_that_numpy_saved_are_a_table(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=60)
    votes = np.where(rng.random((60, 5)) < 0.7, truth[:, None], rng.integers(3, size=(60, 5)))
    np.savetxt(tmp_path / "votes.txt", votes)
    np.savetxt(tmp_path / "truth.txt", truth)
    ensemble = read(tmp_path / "votes.txt", tmp_path / "truth.txt")
    assert ensemble.right.tolist() == (votes == truth[:, None]).ravel().tolist()


@pytest.mark.parametrize("answers", [["a", "b", "a"], [1, 2, 1], np.array([1, 2, 1])])
def test_lists_that_were_saved_as_text_are_refused(answers, save):
    frame = pd.DataFrame({"answers": [answers] * 3, "gold": answers[0]})
    with pytest.raises(ValueError, match="is a list as text"):
        read(save(frame.to_csv(index=False)))


def test_the_rule_under_a_header_in_markdown_is_no_item(save, decoded):
    path = save("| a | b | truth |\n|:---|---:|-----|\n| x | y | x |\n| y | y | y |\n")
    assert decoded(read(path)) == [("x", ["x", "y"]), ("y", ["y", "y"])]
