"""Nothing replaces the user's program without asking: no example, no link, no other tab."""

import pytest

from tests.playground.visitor import link_to

pytestmark = pytest.mark.slow

MINE = "print('mine, in 日本語')"


@pytest.fixture
def author(visitor, server):
    """Has written a program. Python does not load, since these tests run nothing."""
    server.replaced["runtime/"] = None
    visitor.open()
    visitor.write(MINE)
    return visitor


def shown(visitor):
    return visitor.text("#editor .cm-content")


def test_a_program_survives_a_reload_and_an_example_asks_first(author):
    author.browser.refresh()
    assert (shown(author), author.state("#status")) == (MINE, "idle")
    author.choose_example("The chain rule")
    author.answer("Keep mine")
    author.wait_until(lambda: author.text("#examples option:checked") == "Your program")
    assert shown(author) == MINE

    author.choose_example("The chain rule")
    assert author.download("#question-download", "main.py").read_text("utf-8") == MINE
    author.answer("Replace")
    author.wait_until(lambda: "The chain rule" in shown(author))


def test_a_shared_link_holds_the_program_and_never_runs_it(author):
    author.click("#share")
    link = author.all("#link")[0].get_attribute("value")
    author.start_afresh()
    author.browser.get(link)
    author.notice("it has not run")
    assert (shown(author), author.state("#status")) == (MINE, "idle")
    author.browser.refresh()
    assert (shown(author), author.state("#status")) == (MINE, "idle")


def test_a_link_asks_before_it_replaces_a_program(author):
    author.open(link_to("theirs = 1"))
    assert "from this link" in author.answer("Keep mine")
    assert author.saved()["main.py"] == MINE
    author.open(link_to("theirs = 2"))
    author.answer("Replace")
    author.wait_until(lambda: shown(author) == "theirs = 2")


@pytest.mark.parametrize(
    "link",
    [link_to("x = 1")[:-4], "#program=%%", "#program=", link_to("x" * 10**7)],
    ids=["cut short", "not base64", "empty", "huge"],
)
def test_a_broken_link_changes_nothing(author, link):
    author.open(link)
    author.notice("cannot be read")
    assert author.saved()["main.py"] == shown(author) == MINE


@pytest.mark.parametrize(("choice", "kept"), [("Use the other", "second"), ("Keep this", "first")])
def test_two_tabs_do_not_overwrite_each_other(author, choice, kept):
    first = author.browser.current_window_handle
    author.browser.switch_to.new_window("tab")
    author.open()
    author.write("second")
    author.browser.close()
    author.browser.switch_to.window(first)
    author.write("first")
    author.notice("Another tab has changed main.py")
    assert author.saved()["main.py"] == "second"
    author.click("#notices button", choice)
    assert author.saved()["main.py"] == shown(author) == kept


def test_blocked_storage_is_reported_and_the_work_can_be_downloaded(author):
    author.browser.execute_script("""Object.defineProperty(window, "localStorage", {
        get() { throw new DOMException("blocked", "SecurityError") }})""")
    author.write("later = 1")
    author.notice("not being saved")
    assert author.download("#download-program", "main.py").read_text() == "later = 1"


def test_full_storage_is_reported_until_there_is_room(author):
    author.browser.execute_script("""
        for (let size = 2 ** 23; size >= 1; size /= 2) {
          try { localStorage[size] = "x".repeat(size) } catch {}
        }""")
    author.write(MINE * 20)
    author.notice("not being saved")
    assert author.saved()["main.py"] == MINE
    author.browser.execute_script("localStorage.clear()")
    author.press("#")
    assert author.text("#notices") == ""
    assert author.saved()["main.py"] == MINE * 20 + "#"
