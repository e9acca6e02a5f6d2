"""The course in the page, and its work on the way to and from the command line."""

import re
import shutil

import pytest

from tinygrad_nlp import exercises
from tinygrad_nlp.exercises.syllabus import Syllabus

pytestmark = pytest.mark.slow

PART1 = "part1_rules.py"
SOLVED, BLANKS = Syllabus().solved, Syllabus().blanks()


def with_add(backward):
    """Part 1, with only its first task answered."""
    forward = BLANKS[PART1].replace("raise NotImplementedError\n", "return a + b\n", 1)
    return forward.replace("raise NotImplementedError\n", f"{backward}\n", 1)


def statuses(visitor):
    read = "return [...document.querySelectorAll('.task')].map((task) => task.ariaLabel)"
    return dict(label.split(": ") for label in visitor.browser.execute_script(read))


def test_a_student_fails_reads_the_hint_passes_and_hands_in(visitor, cli):
    visitor.open("#course")
    assert visitor.text("#score") == f"0 of {len(Syllabus().tasks)} tasks pass"
    visitor.write(with_add("return np.ones_like(grad), np.ones_like(grad)"), "#course-editor")
    assert visitor.grade() == "Not yet right."
    assert "The chain rule multiplies it by `grad`" in visitor.text("#hints")
    assert "The smallest input that fails" in visitor.text("#explanation")

    visitor.write(with_add("return grad, grad"), "#course-editor")
    assert statuses(visitor)["Add"] == "edited"
    assert visitor.grade() == "It passes."
    visitor.click("#next-task")
    visitor.browser.refresh()
    assert (visitor.text("#task-name"), statuses(visitor)["Add"]) == ("Mul", "passed")
    assert visitor.text("#score").startswith("1 of ")

    archive = visitor.download("#download-course", "course.zip")
    shutil.unpack_archive(archive, visitor.downloads)
    folder = visitor.downloads / "course"
    handed_in = {path.name: path.read_text("utf-8") for path in folder.iterdir()}
    assert handed_in == BLANKS | {PART1: with_add("return grad, grad")}
    for hand_in in archive, folder:
        report = cli("exercises", "grade", hand_in, "Add,Mul", "--json").json
        assert [test["score"] for test in report["tests"]] == [1, 0]
    assert visitor.browser.get_log("browser") == []


def test_loading_asks_first_and_grading_brings_the_progress_back(visitor, tmp_path):
    exercises.start(tmp_path / "work", solutions=True, parts=["part1", "part2"])
    archive = shutil.make_archive(tmp_path / "work", "zip", tmp_path, "work")
    visitor.open("#course")
    visitor.write("mine = 1", "#course-editor")
    visitor.give("#course-chooser", archive)
    assert visitor.answer("Keep mine") == f"Replace your work in {PART1}?"
    assert visitor.saved()[PART1] == "mine = 1"

    visitor.give("#course-chooser", archive)
    visitor.answer("Replace")
    visitor.notice("Loaded 2 files")
    visitor.grade("#grade-all")
    passed = [name for name, status in statuses(visitor).items() if status == "passed"]
    # Part 2 has a graph that is deeper than the browser's stack.
    assert passed == [task.name for part in ("part1", "part2") for task in Syllabus().named(part)]


def test_the_task_that_is_edited_becomes_the_current_one(visitor, server):
    server.replaced["runtime/"] = None
    visitor.open("#course")
    visitor.write(SOLVED[PART1].partition("\n\n\nclass Sum")[0], "#course-editor")
    assert visitor.text("#task-name") == "Mul"


def test_a_blank_with_the_docstring_of_another_version_is_still_to_do(visitor, server):
    server.replaced["runtime/"] = None
    visitor.open("#course")
    reworded = re.sub(r'(?s)""".*?"""', '"""Other words."""', with_add("return grad, grad"))
    visitor.write(reworded, "#course-editor")
    assert (statuses(visitor)["Add"], statuses(visitor)["Mul"]) == ("edited", "to do")


def test_stop_ends_a_grading_that_would_never_end(visitor):
    visitor.open("#course")
    visitor.write(with_add("import time; time.sleep(1e6)"), "#course-editor")
    visitor.wait_until(lambda: visitor.state("#loading") == "ready")
    visitor.click("#grade")
    assert visitor.text("#verdict") == "Grading…"
    visitor.click("#stop-grading")
    assert visitor.text("#verdict").startswith("Edited")


def test_files_load_whole_or_not_at_all(visitor, server, write):
    server.replaced["runtime/"] = None
    visitor.open("#course")
    good = write(PART1, "\ufeff" + SOLVED[PART1].replace("\n", "\r\n"))
    for bad, message in [
        (write("course.zip", "not a zip"), "is not a zip"),
        (write("part2_engine.py", b"\xff\xfe\xff"), "not UTF-8"),
        (write(f"old/{PART1}", ""), "two files named"),
    ]:
        visitor.give("#course-chooser", good, bad)
        assert "Nothing was loaded" in visitor.notice(message)
        assert PART1 not in visitor.saved()
    visitor.give("#course-chooser", good, write("notes.py", ""))
    assert "notes.py" in visitor.notice(f"Loaded {PART1}")
    assert visitor.saved()[PART1] == SOLVED[PART1]
