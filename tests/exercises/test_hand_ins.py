"""Every hand-in gets a result with a reason."""

import zipfile

import pytest

from tinygrad_nlp import exercises
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises import hand_ins
from tinygrad_nlp.exercises.syllabus import Syllabus

RULES = "part1_rules.py"
SOLVED, BLANK = Syllabus().solved[RULES], Syllabus().blanks()[RULES]


def graded(hand_in):
    report = exercises.grade(hand_in, "Mul", in_process=True)
    return report.score, " ".join(report.notes)


def folder_of(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def zip_of(path, files):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("pack", [folder_of, zip_of])
@pytest.mark.parametrize(
    "name",
    ["a/part1_rules (1).py", "Part1_Rules.PY", "part1_rules.py.txt", "li_part1_rules.py", "hw.py"],
)
def test_a_renamed_file_is_graded_and_named(tmp_path, pack, name):
    hand_in = pack(tmp_path / "work.zip", {name: SOLVED})
    assert graded(hand_in) == (1, f"{name} is graded as part1_rules.py.")


def test_one_file_in_utf16(tmp_path):
    (tmp_path / RULES).write_text(SOLVED, "utf-16", newline="\r\n")
    assert graded(tmp_path / RULES) == (1, "")


def test_a_zip_from_a_mac_in_a_zip_in_a_folder(tmp_path):
    inner = zip_of(tmp_path / "inner.zip", {f"c/{RULES}": SOLVED, f"__MACOSX/{RULES}": "\0"})
    zip_of(tmp_path / "li" / "all.zip", {"inner.zip": inner.read_bytes()})
    (mark,) = exercises.grade(tmp_path / "li", "Mul").marks
    assert mark.score == 1
    assert mark.place.startswith(f"all.zip/inner.zip/c/{RULES}:")


def test_of_several_candidates_one_is_graded_and_the_others_are_named(tmp_path):
    files = {"part1_rules (1).py": SOLVED, "part1_rules (2).py": BLANK, f"old/{RULES}": BLANK}
    score, note = graded(folder_of(tmp_path, files))
    assert score == 1
    assert note.endswith(f"Not graded: part1_rules (2).py, old/{RULES}.")
    assert graded(folder_of(tmp_path, {RULES: BLANK}))[0] == 0


def test_an_installed_package_is_not_the_students_work(tmp_path):
    score, note = graded(folder_of(tmp_path, {f"env/site-packages/x/{RULES}": SOLVED, "a.pdf": ""}))
    assert score == 0
    assert "It has only a.pdf" in note


def test_an_empty_folder_gets_a_reason_for_each_task(tmp_path):
    results = exercises.grade(tmp_path, "part2").to_dict()
    assert "None of the course's files" in results["output"]
    assert ["--parts part2" in test["output"] for test in results["tests"]] == [True] * 4
    with pytest.raises(InputError, match="no such folder"):
        exercises.grade(tmp_path / ("long" * 100))


def test_a_damaged_zip(tmp_path):
    path = zip_of(tmp_path / "work.zip", {RULES: SOLVED})
    whole = path.read_bytes()
    path.write_bytes(whole[:100] + bytes(50) + whole[150:])
    assert "cannot be unpacked" in graded(path)[1]
    path.write_bytes(whole[:100])
    assert "is damaged" in graded(path)[1]


def test_a_zips_odd_members_cost_nothing_and_stay_inside(tmp_path, monkeypatch):
    monkeypatch.setattr(hand_ins, "MOST_UNPACKED", 10**5)
    outside = tmp_path / "outside.py"
    odd = {"../" * 20 + str(outside): "", str(outside): "", "x" * 300: "", "big": "0" * 10**6}
    score, note = graded(zip_of(tmp_path / "work.zip", {**odd, f"c\\{RULES}": SOLVED}))
    assert score == 1
    assert "Left out: big." in note
    assert not outside.exists()
