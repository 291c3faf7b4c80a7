"""Replacing a folder's files: what stays, what stops a run, and what a killed run leaves."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from myofield import InputError
from myofield.system.folders import Output, check_replaceable, replacing_file, replacing_folder

OUTPUT = Output("test", ["a/[0-9]", "top"], unrecorded=lambda _: ["[ab]/[0-9]", "top"])
FIRST = {"a/0": "same", "a/1": "first", "b/0": "first", "b/1": "first", "top": "first"}
SECOND = {"a/0": "same", "a/2": "second", "top": "second"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files, output=OUTPUT):
    with replacing_folder(folder, output) as draft:
        fill(draft, files)


def texts(folder):
    """Of every file but the records."""
    files = (p for p in folder.rglob("*") if p.is_file() and not p.match(".myofield.*.json"))
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def test_a_changed_file_keeps_its_subfolder_whole_through_later_runs(tmp_path, caplog):
    write(tmp_path, FIRST)
    fill(tmp_path, {"b/1": "corrected", "a/mine": "mine"})
    for _ in range(2):
        write(tmp_path, SECOND)
        assert texts(tmp_path) == SECOND | {"b/0": "first", "b/1": "corrected", "a/mine": "mine"}
    assert "b is kept" in caplog.text
    with pytest.raises(InputError, match="1 has been changed"):
        write(tmp_path, FIRST)


def test_an_unchanged_input_is_kept_and_still_known_as_ours(tmp_path):
    write(tmp_path, FIRST)
    write(tmp_path, SECOND, replace(OUTPUT, inputs=[tmp_path / "b/0"]))
    assert texts(tmp_path) == SECOND | {"b/0": "first", "b/1": "first"}
    write(tmp_path, SECOND)
    assert texts(tmp_path) == SECOND


def test_a_change_made_during_the_run_stops_it(tmp_path):
    def run():
        with replacing_folder(tmp_path, OUTPUT) as draft:
            fill(draft, SECOND)
            fill(tmp_path, {"top": "edited"})

    write(tmp_path, FIRST)
    with pytest.raises(InputError, match="top has been changed"):
        run()
    assert texts(tmp_path) == FIRST | {"top": "edited"}


def test_nothing_outside_the_folder_is_touched(tmp_path):
    write(out := tmp_path / "out", FIRST)
    (out / "b").rename(tmp_path / "moved")
    (out / "b").symlink_to(tmp_path / "moved")
    record = json.loads((out / ".myofield.test.json").read_text())
    record["sha256"]["../moved/0"] = record["sha256"]["b/0"]
    (out / ".myofield.test.json").write_text(json.dumps(record))
    write(out, SECOND)
    assert texts(tmp_path / "moved") == {"0": "first", "1": "first"}
    with pytest.raises(InputError, match="out/b "):
        write(out, {"b/7": "new"})


def test_kinds_of_output_share_a_folder(tmp_path):
    write(tmp_path, FIRST)
    write(tmp_path, {"bench": "times"}, Output("other"))
    write(tmp_path, SECOND)
    assert texts(tmp_path) == SECOND | {"bench": "times"}


def test_runs_at_once_leave_one_whole_result(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, [tmp_path / "out"] * 8, [FIRST, SECOND] * 4))
    assert texts(tmp_path / "out") in (FIRST, SECOND)
    assert [entry.name for entry in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("has_record", [True, False])
def test_a_swap_that_stops_at_any_move_is_undone(tmp_path, monkeypatch, has_record):
    """A copy of the folder, taken before a move, is what a kill at that moment would leave."""
    move, copies = Path.replace, []

    def interrupted(source, target):
        copies.append(shutil.copytree(out, tmp_path / f"killed-{len(copies)}"))
        if next(moves) == failing:
            raise KeyboardInterrupt
        return move(source, target)

    (write if has_record else fill)(out := tmp_path / "out", FIRST)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        for failing in range(len(FIRST) + len(SECOND) + 1):  # noqa: B007
            moves = count()
            with pytest.raises(KeyboardInterrupt):
                write(out, SECOND)
            assert texts(out) == FIRST
    for killed in copies:  # which include kills during the undo
        check_replaceable(killed, OUTPUT)
        assert texts(killed) == FIRST
        assert not list(killed.glob(".myofield-*"))


@pytest.mark.parametrize("exists", [True, False])
def test_a_live_run_is_left_alone_and_a_killed_one_is_cleared(tmp_path, exists):
    program = (
        "import pathlib, sys; from myofield.system.folders import Output, replacing_folder\n"
        "with replacing_folder(pathlib.Path(sys.argv[1]), Output('test')) as draft:\n"
        "    (draft / 'half').touch(); print(draft / 'half', flush=True); input()"
    )
    out = tmp_path / "out"
    if exists:
        out.mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", program, out], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        half = Path(os.fsdecode(run.stdout.readline().strip()))
        write(out, FIRST)
        assert half.is_file()
        run.kill()
    write(out, SECOND)
    assert texts(tmp_path) == {f"out/{name}": text for name, text in SECOND.items()}


def test_scratch_with_no_lock_is_cleared_once_old_and_gives_back_what_it_held(tmp_path):
    left = {
        ".myofield-abcd1234/draft/top": "new",
        ".myofield-abcd1234/old/a/mine": "mine",
        ".myofield-abcd1234/old/a/0": "edited",
        "a/0": "new",
        ".myofield-notes/todo": "mine",
    }
    fill(tmp_path, left)
    check_replaceable(tmp_path, OUTPUT)
    assert texts(tmp_path) == left
    for path in tmp_path.rglob("*"):
        os.utime(path, (0, 0))
    with replacing_file(tmp_path / "table") as draft:
        draft.write_text("rows")
    assert texts(tmp_path) == {
        "a/mine": "mine",
        "a/0": "new",
        "earlier-output/a/0": "edited",
        ".myofield-notes/todo": "mine",
        "table": "rows",
    }
