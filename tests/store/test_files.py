from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from robustbench.errors import InputError
from robustbench.store import files

MARK, TABLE = Path("out/mark.json"), Path("out/tables/scores.csv")


def command(text, unlisted=()):
    with files.owning(MARK, unlisted):
        files.write_json(MARK, {})
        with files.growing_files() as append:
            append(TABLE, [text])


def visible():
    return sorted(path.as_posix() for path in Path("out").rglob("[!.]*"))


def test_a_command_replaces_its_own_files_wherever_their_folder_has_moved(tmp_path, monkeypatch):
    command("first")
    Path("elsewhere").mkdir()
    Path("out").rename("elsewhere/out")
    monkeypatch.chdir("elsewhere")
    command("second")
    assert TABLE.read_text() == "second\n"
    assert sorted(path.name for path in Path("out").glob(".*")) == [".mark.json.sha256"]


@pytest.mark.parametrize(("ran_before", "message"), [(True, "has changed"), (False, "was not written")])
def test_a_file_that_the_user_wrote_or_changed_is_not_replaced(write, ran_before, message):
    if ran_before:
        command("first")
    write(TABLE, ["mine"])
    with pytest.raises(InputError, match=f"scores.csv {message}"):
        command("second", unlisted=[TABLE])
    assert TABLE.read_text() == "mine\n"
    TABLE.unlink()
    command("second")


def test_results_without_a_ledger_are_replaced_only_where_the_command_names_them(write):
    write(MARK, ["{}"]), write(TABLE, ["from an earlier release"])
    with pytest.raises(InputError):
        command("new", unlisted=[MARK])
    Path("out/.mark.json.sha256").unlink()
    command("new", unlisted=Path("out").rglob("*"))
    assert TABLE.read_text() == "new\n"


def test_removing_spares_what_the_user_added_or_changed(write):
    with files.owning(MARK) as ledger:
        for name in ("gone/deep/a", "mixed/a", "changed"):
            files.write_text(Path("out", name), "ours")
        write("out/mixed/notes", []), write("out/changed", ["mine"])
        ledger.remove(Path("out"))
    assert visible() == ["out/changed", "out/mixed", "out/mixed/notes"]


def test_a_ledger_from_elsewhere_removes_nothing_outside_its_folder(write):
    command("first")
    outside, ledger_file = write("outside", ["first"]), Path("out/.mark.json.sha256")
    listed = ledger_file.read_text()
    ledger_file.write_text("".join(listed.replace("tables/scores.csv", name) for name in ("../outside", str(outside))))
    with files.owning(MARK) as ledger:
        ledger.remove(Path("out"))
    assert outside.exists()


def test_a_kill_disowns_no_file_and_the_next_attempt_clears_what_it_left(monkeypatch):
    command("first")
    rename = Path.replace

    def killed(partial, path):
        if path == TABLE:
            raise KeyboardInterrupt
        return rename(partial, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", killed)
        patch.setattr(Path, "unlink", lambda path, missing_ok=False: None)
        patch.setattr(files.Ledger, "save", lambda ledger: None)
        command("second")
    assert len(list(TABLE.parent.iterdir())) == 2
    command("third")
    assert list(TABLE.parent.iterdir()) == [TABLE]
    assert TABLE.read_text() == "third\n"


def test_a_second_command_is_kept_out_but_the_first_may_enter_again():
    with files.owning(MARK), ThreadPoolExecutor() as pool:
        command("first")
        with pytest.raises(InputError, match="Another run"):
            pool.submit(command, "second").result()
    assert TABLE.read_text() == "first\n"


def test_a_folder_inside_another_has_its_own_ledger():
    with files.owning(Path("suite.json")):
        command("first")
    command("second")
    assert TABLE.read_text() == "second\n"
