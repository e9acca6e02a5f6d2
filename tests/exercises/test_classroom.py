import csv
import os
import re
import shlex
import shutil
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from tinygrad_nlp import exercises
from tinygrad_nlp.exercises import classroom
from tinygrad_nlp.exercises.exports import hand_ins_in
from tinygrad_nlp.exercises.likeness import likenesses
from tinygrad_nlp.exercises.syllabus import Syllabus

COURSE = Syllabus()
RULES, ENGINE = "part1_rules.py", "part2_engine.py"
SOLVED, BLANKS = COURSE.solved, COURSE.blanks()
OWN_RULES = SOLVED[RULES].replace("return a * b", "return b * a")


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return {row["hand-in"]: row for row in csv.DictReader(file)}


def test_a_student_sees_only_the_parts_that_were_handed_out(cli, tmp_path):
    said = cli("exercises", "start", tmp_path / "week 1", "--parts", "part1").out
    assert [file.name for file in (tmp_path / "week 1").iterdir()] == [RULES]
    said = cli(*shlex.split(said.partition("tinygrad-nlp ")[2])).out
    assert "Score: 0 of 9\n" in said
    assert "not counted: part2, part3" in said
    assert "unbroadcast" not in said
    assert "Score: 0 of 4\n" in cli("exercises", "grade", tmp_path / "week 1", "part2").out


def test_points_count_for_each_task_of_a_part(cli, write):
    folder = write(f"anna/{RULES}", SOLVED[RULES]).parent
    said = cli("exercises", "grade", folder, "Add,Mul", "--points", "Mul=0.5,part1=2").out
    assert "Score: 2.5 of 2.5" in said


def test_json_has_a_reason_for_a_missing_hand_in(cli, tmp_path):
    done = cli("exercises", "grade", tmp_path / "nowhere", "part2", "--json")
    assert (done.status, done.json["score"], len(done.json["tests"])) == (0, 0, 4)
    assert "nowhere" in done.json["output"]


@pytest.mark.parametrize(
    "command", [["grade", "x", "--json"], ["grade-class", "x"], ["gradescope"]]
)
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (["part99"], "no task 'part99'"),
        (["--points", "part1"], "--points needs"),
        (["--points", "Div=1"], "no task 'Div'"),
        (["--points", "Mul=nan"], "0 or more"),
        (["--seed", "-1"], "0 or more"),
    ],
)
def test_a_teachers_mistake_is_an_error(cli, tmp_path, monkeypatch, command, mistake, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli("exercises", *command, *mistake).error
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_messy_class_in_one_zip(cli, write, tmp_path):
    write(f"export/week1/anna/course/{RULES}", SOLVED[RULES])
    write("export/week1/ben/part1_rules (1).py", OWN_RULES.replace("return b * a", "return a"))
    write("export/week1/cleo.zip", "not a zip")
    write(f"export/week1/李/{RULES}", BLANKS[RULES])
    export = shutil.make_archive(tmp_path / "export", "zip", tmp_path / "export")
    assert cli("exercises", "grade-class", export, "Add,Mul", "--out", tmp_path / "a.csv").out
    rows = rows_of(tmp_path / "a.csv")
    assert {name: [row["Add"], row["Mul"], row["total"]] for name, row in rows.items()} == {
        "anna": ["1", "1", "2"],
        "ben": ["1", "0", "1"],
        "cleo.zip": ["0", "0", "0"],
        "李": ["0", "0", "0"],
    }
    assert rows["anna"]["look at"] == f"{RULES} equals the solution."
    assert "Mul: " in rows["ben"]["notes"]
    assert "damaged" in rows["cleo.zip"]["notes"]
    assert rows["李"]["notes"] == "Not done: Add, Mul."


def test_a_hand_in_that_breaks_the_grader_stops_no_other(write, monkeypatch):
    def grade(folder, *args, **options):
        if str(folder).endswith("anna"):
            raise MemoryError("too much")
        return exercises.grade(folder, *args, **options)

    monkeypatch.setattr(classroom, "grade", grade)
    write(f"class/anna/{RULES}", OWN_RULES)
    anna, ben = exercises.grade_class(write(f"class/ben/{RULES}", OWN_RULES).parents[1], "Add")
    assert (anna.report.score, anna.report.max_score, ben.report.score) == (0, 1, 1)
    assert "MemoryError: too much" in anna.report.notes[0]


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids such names: use Linux or macOS")
def test_names_stay_text(cli, tmp_path):
    names = ["007", "20231234", "=1+1", "a\x1b[2J\nb", "Zoë, 李"]
    for name in names:
        (tmp_path / "class" / name).mkdir(parents=True)
    for out in "a.csv", "a.xlsx":
        done = cli("exercises", "grade-class", tmp_path / "class", "Add", "--out", tmp_path / out)
        assert (done.status, done.err) == (0, "")
    shown = ["20231234", "=1+1", "a\\x1b[2J\\nb", "Zoë, 李"]
    assert list(rows_of(tmp_path / "a.csv")) == ["'007", shown[0], "'=1+1", *shown[2:]]
    sheet = CalamineWorkbook.from_path(tmp_path / "a.xlsx").get_sheet_by_index(0).to_python()
    assert [row[0] for row in sheet[1:]] == ["007", *shown]


def test_the_table_replaces_no_file_of_a_hand_in(cli, write, tmp_path):
    theirs = write("class/anna/results.csv", "mine")
    assert "outside" in cli("exercises", "grade-class", tmp_path / "class", "--out", theirs).error
    assert theirs.read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            [f"ann_11_9001_{RULES}", "ann_11_9002_helpers.py", f"bo_LATE_12_9003_{RULES}"],
            {"ann_11": ["helpers.py", RULES], "bo_LATE_12": [RULES]},
        ),
        (
            [f"hw_1_2001_{RULES}", f"hw_1_2002_{RULES}"],
            {"hw_1_2001": [RULES], "hw_1_2002": [RULES]},
        ),
        ([f"ann-{RULES}", f"ann-{ENGINE}"], {"ann": [RULES, ENGINE]}),
        ([f"ann/{RULES}", f"ann/{ENGINE}"], {"ann": [RULES, ENGINE]}),
        (
            ["all/1/a.py", "all/2/b.py", "all/submission_metadata.yml", "__MACOSX/c", ".DS_Store"],
            {"1": ["a.py"], "2": ["b.py"]},
        ),
    ],
)
def test_exports_are_split_by_student(write, tmp_path, files, expected):
    for file in files:
        write(f"export/{file}", "")
    with hand_ins_in(tmp_path / "export", SOLVED) as found:
        listed = {name: sorted(file.name for file in at.iterdir()) for name, at in found.items()}
    assert listed == expected


def test_a_damaged_member_of_the_export_costs_only_itself(tmp_path, caplog):
    with zipfile.ZipFile(export := tmp_path / "export.zip", "w") as archive:
        archive.writestr("ann.py", "first")
        archive.writestr("bo.py", "second")
    export.write_bytes(export.read_bytes().replace(b"first", b"f1rst"))
    with hand_ins_in(export, SOLVED) as found:
        assert [path.read_text() for path in found.values()] == ["", "second"]
    assert "ann.py cannot be unpacked" in caplog.text


def test_equal_files_are_pointed_out_but_not_blanks_or_a_few_short_answers():
    begun = BLANKS[RULES].replace("raise NotImplementedError", "return a + b", 4)
    texts = {
        "solution": SOLVED[RULES].replace("return a * b", "return (a*b)  # mine"),
        "ann": OWN_RULES,
        "bo": OWN_RULES.replace('    """', '    """ ') + "\nprint(oops\n",
        "cy": OWN_RULES.replace("b * a", "np.multiply(a, b)"),
        **dict.fromkeys(["blank 1", "blank 2"], BLANKS[RULES]),
        **dict.fromkeys(["begun 1", "begun 2"], begun),
    }
    found = likenesses({name: {RULES: text} for name, text in texts.items()}, COURSE)
    assert {name: hints for name, hints in found.items() if hints} == {
        "solution": [f"{RULES} equals the solution."],
        "ann": [f"{RULES} equals that of bo."],
        "bo": [f"{RULES} equals that of ann."],
    }


def test_folders_with_the_docstrings_of_another_version_are_compared_by_their_code():
    def reworded(text):
        return re.sub(r'(?s)""".*?"""', '"""Other words."""', text)

    texts = {
        "solution": reworded(SOLVED[RULES]),
        "ann": reworded(OWN_RULES),
        "bo": OWN_RULES,
        **dict.fromkeys(["blank 1", "blank 2"], reworded(BLANKS[RULES])),
    }
    found = likenesses({name: {RULES: text} for name, text in texts.items()}, COURSE)
    assert {name: hints for name, hints in found.items() if hints} == {
        "solution": [f"{RULES} equals the solution."],
        "ann": [f"{RULES} equals that of bo."],
        "bo": [f"{RULES} equals that of ann."],
    }
