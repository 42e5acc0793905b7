import json
import os
import zipfile

import numpy as np
import pytest

import gdviz
from tests.homework.course import RATE, assigned, descend, done_right, hand_in, log_of, mark, points, rows
from tests.support import DATA

QUIZ = """version = 3
title = "Quiz"
vary = true
[experiment]
sample = { kind = "line", size = 9 }
settings = { learning_rate = 0.01, steps = 50 }
[[steps]]
ask = "Which?"
choices = ["One", "Two"]
answer = 2
points = 4
"""


def quiz(folder, student, choice=2):
    task = gdviz.open_task(folder / "handout.toml", student=student)
    task.answer(1, choice)
    return hand_in(task, folder / "in" / f"{student}.json")


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, file in files.items():
            archive.writestr(name, file if isinstance(file, bytes) else file.read_bytes())
    return path


def test_each_kind_of_step_is_marked_on_the_students_own_data(tmp_path, capsys):
    assigned(tmp_path)
    good = done_right(tmp_path, "001")
    watch = gdviz.watch(good.x, good.y)
    for w, b in descend(good.x, good.y, steps=500):
        watch(w, b)
    good.answer(5, watch)
    copier = done_right(tmp_path, "002")
    copier.answer(2, np.array(next(descend(good.x, good.y))[:1]))
    copier.answer(5, log_of(good.x, good.y))
    tasks = {"001": good, "002": copier}
    for student in ("003", "004"):
        task = tasks[student] = done_right(tmp_path, student)
        task.answer(1, 1)
        task.answer(2, next(descend(task.x, task.y, factor=1))[0])
        task.solve(3, learning_rate=0.5)
        task.answer(5, log_of(task.x, task.y, **({"rate": 0.03} if student == "003" else {"factor": -2})))
    tasks["005"] = gdviz.open_task(tmp_path / "handout.toml", student="005")
    for student, task in tasks.items():
        hand_in(task, tmp_path / "in" / f"{student}.json")

    assert mark(tmp_path, tmp_path / "in", "-o", tmp_path / "marks.csv") == 0
    assert rows(tmp_path / "marks.csv") == [
        ["student", "points", "of", "step 1", "step 2", "step 3", "step 4", "step 5"],
        ["001", "8", "10", "1", "2", "2", "0", "3"],
        ["002", "3", "10", "1", "0", "2", "0", "0"],
        *([student, "0", "10", "0", "0", "0", "0", "0"] for student in ("003", "004", "005")),
    ]
    report = capsys.readouterr().out
    assert all(line in report for line in ("2 × Positive", "2 × 0.5 times the right", "1 × a wrong sign"))
    feedback = (tmp_path / "lesson-feedback" / "student-003.txt").read_text("utf-8")
    right = next(descend(tasks["003"].x, tasks["003"].y))[0]
    assert f"The answer: {right:.6g}" in feedback and "brings the line nearer" in feedback
    assert "A solution: Learning rate 0.04" in feedback


@pytest.mark.parametrize("seed", range(3))
def test_a_number_of_the_run_is_right_within_its_tolerance_and_no_further(seed, tmp_path):
    random = np.random.default_rng(seed)
    at = int(random.integers(1, 50))
    numbers = [f'of = "{name}", at = {at}' for name in ("cost", "W", "b")] + [
        'of = "b"',
        'of = "stable_below"',
    ]
    steps = "".join(f'[[steps]]\nask = "?"\nnumber = {{ {number} }}\n' for number in numbers)
    assigned(tmp_path, QUIZ.partition("[[steps]]")[0] + steps + 'tolerance = "3%"')
    expected = {}
    for student in map(str, random.integers(10**7, 10**8, 4)):
        task = gdviz.open_task(tmp_path / "handout.toml", student=student)
        path = list(descend(task.x, task.y, 50, RATE))
        w, b = path[at - 1]
        design = np.column_stack([task.x, np.ones(9)])
        limit = 1 / np.linalg.eigvalsh(design.T @ design / 9).max()
        truths = [np.mean((w * task.x[:, 0] + b - task.y) ** 2), w, b, path[-1][1], limit]
        shares = random.choice([-1.1, -0.9, 0.9, 1.1], 5)
        for step, (truth, share, allowed) in enumerate(
            zip(truths, shares, [0.01] * 4 + [0.03], strict=True), 1
        ):
            task.answer(step, truth * (1 + share * allowed))
        hand_in(task, tmp_path / "in" / f"{student}.json")
        expected[student] = [str(int(abs(share) < 1)) for share in shares]
    mark(tmp_path, tmp_path / "in", "-o", tmp_path / "marks.csv")
    assert {row[0]: row[3:] for row in rows(tmp_path / "marks.csv")[1:]} == expected


def test_written_answers_stay_text_and_keep_their_points_through_a_spreadsheet(tmp_path, capsys):
    assigned(tmp_path)
    for student, words in (("01", '=HYPERLINK("x")\n<b>둘째</b> 줄\x1b[2J'), ("=2", "It jumps.")):
        task = gdviz.open_task(tmp_path / "handout.toml", student=student)
        task.answer(4, words)
        hand_in(task, tmp_path / "in" / f"{student}.json")
    command = (tmp_path / "in", "-o", tmp_path / "marks.csv")
    mark(tmp_path, *command)
    assert "not final" in capsys.readouterr().out
    assert [(row[0], row[6]) for row in rows(tmp_path / "marks.csv")[1:]] == [("01", ""), ("'=2", "")]
    sheet = tmp_path / "lesson-feedback" / "written.csv"
    header, first, second = rows(sheet)
    assert first[2] == '\'=HYPERLINK("x")\n<b>둘째</b> 줄 [2J'

    # Excel drops the leading zero, and may save with semicolons, a decimal comma and the Korean code page.
    saved = [
        header,
        ["4", "1", "답이 바뀌어도 괜찮습니다", "1,5", "2", "잘했어요", first[6]],
        [*second[:3], "2", *second[4:]],
    ]
    sheet.write_bytes("\r\n".join(map(";".join, saved)).encode("cp949"))
    mark(tmp_path, tmp_path / "in" / "01.json", "-o", tmp_path / "late.csv")
    mark(tmp_path, *command)
    assert points(tmp_path / "marks.csv") == {"01": "1.5", "'=2": "2"}
    assert "잘했어요" in (sheet.parent / "student-01.txt").read_text("utf-8")

    task.answer(4, "Another answer")
    hand_in(task, tmp_path / "in" / "=2.json")
    mark(tmp_path, *command)
    assert points(tmp_path / "marks.csv") == {"01": "1.5", "'=2": "0"}


def test_bad_files_are_named_and_the_rest_are_marked(tmp_path, capsys):
    assigned(
        tmp_path, QUIZ + '[[steps]]\ntask = "Go"\ngoal = { cost_below = 1e-9 }\nlook.controls = ["steps"]'
    )
    good = json.loads(quiz(tmp_path, "1").read_text())
    earlier = quiz(tmp_path, "2", choice=1).rename(tmp_path / "in" / "earlier.json")
    os.utime(earlier, (1, 1))
    quiz(tmp_path, "2")

    def forged(student, answers):
        return json.dumps(good | {"student": student, "answers": answers}).encode()

    bad = {
        "cut.json": (b'{"format": "gdviz', "damaged"),
        "deep.json": (b"[" * 100_000, "damaged"),
        "empty.json": (b"", "damaged"),
        "숙제.pdf": (b"%PDF\xff", "not a hand-in"),
        "large.json": (b" " * 2_000_000, "limit"),
        "newer.json": (json.dumps(good | {"version": 2}).encode(), "newer"),
        "other.json": (json.dumps(good | {"task": "0"}).encode(), "another task"),
        "scored.json": (json.dumps(good | {"points": 5}).encode(), "points"),
        "huge.json": (forged("3", {"2": {"settings": {"steps": 9_000_000}}}), "too large"),
        "locked.json": (forged("4", {"2": {"settings": {"cost": "mae"}}}), "stays as it is"),
        "extra.json": (forged("5", {"9": {"answer": 1}}), "does not have"),
        "list.json": (forged("6", {"1": {"answer": [2]}}), "number of a choice"),
        "nobody.json": (forged("", {}), "student number"),
    }
    archive = zipped(tmp_path / "more.zip", {f"../{name}": content for name, (content, _why) in bad.items()})
    (tmp_path / "in" / "copy.json").write_text(json.dumps(good))
    (tmp_path / "in" / "cut.zip").write_bytes(archive.read_bytes()[:500])
    assert mark(tmp_path, tmp_path / "in", archive, "-o", tmp_path / "marks.csv") == 0
    assert points(tmp_path / "marks.csv") == {"1": "4", "2": "4"}
    lines = capsys.readouterr().out.splitlines()
    reasons = {name: why for name, (_content, why) in bad.items()}
    for name, why in (
        reasons | {"copy.json": "duplicate", "earlier.json": "earlier", "cut.zip": "damaged"}
    ).items():
        assert any(name in line and why in line for line in lines), name
    assert not list(tmp_path.parent.glob("cut.json"))


def test_nothing_is_written_over_when_nothing_can_be_marked(tmp_path, capsys):
    assigned(tmp_path, QUIZ)
    (tmp_path / "marks.csv").write_text("earlier marks")
    many = zipped(tmp_path / "many.zip", {f"{number}.json": b"" for number in range(2_001)})
    for source, words in ((tmp_path / "handout.toml", "No hand-in"), (many, "2,000 files")):
        assert mark(tmp_path, source, "-o", tmp_path / "marks.csv") == 2
        assert words in capsys.readouterr().err and (tmp_path / "marks.csv").read_text() == "earlier marks"


def test_names_from_korean_windows_survive(tmp_path, capsys):
    assigned(tmp_path, QUIZ)
    archive = zipped(tmp_path / "class.zip", {"ABCDEF.json": b"{", "1.json": quiz(tmp_path, "1")})
    archive.write_bytes(archive.read_bytes().replace(b"ABCDEF", "김철수".encode("cp949")))
    mark(tmp_path, archive, "-o", tmp_path / "marks.csv")
    assert "김철수.json" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("separator", "encoding", "most"), [(",", "utf-8-sig", "10.00"), (";", "cp949", "10,00")]
)
def test_a_canvas_sheet_is_filled_and_a_borrowed_file_earns_nothing(
    separator, encoding, most, tmp_path, capsys
):
    assigned(tmp_path, QUIZ + '[[steps]]\nask = "?"\nnumber = 1\npoints = 12')
    book = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "숙제 10 (7)", "숙제 1 (8)"],
        ["    Points Possible", "", "", "", "", "5", most],
        ["김 철수", "11", "0071", "kim", "01", "=1+1", ""],
        ["이 영희", "12.0", "72.0", "lee", "01", "3", "9"],
        ["박 민수", "13", "0073", "park", "01", "", ""],
        ["최 지우", "14", "0074", "choi", "01", "", "EX"],
    ]
    (tmp_path / "book.csv").write_bytes("\r\n".join(map(separator.join, book)).encode(encoding))
    files = {
        "김철수_11_901_hw_1_2.json": quiz(tmp_path, "0071"),
        "이영희_LATE_12_902_hw.json": quiz(tmp_path, "0072", choice=1),
        "박민수_13_903_hw.json": quiz(tmp_path, "0071"),
        "최지우_14_904_hw.json": quiz(tmp_path, "0047"),
    }
    into = (zipped(tmp_path / "all.zip", files), "--into", tmp_path / "book.csv", "-o", tmp_path / "out.csv")
    assert mark(tmp_path, *into) == 2 and "숙제 1 (8)" in capsys.readouterr().err
    assert mark(tmp_path, *into, "--column", "숙제 1") == 0
    book[2][6] = "2.5".replace(".", most[2])
    book[3][6] = "0"
    assert rows(tmp_path / "out.csv", separator) == book
    report = capsys.readouterr().out
    assert "903_hw.json: It is under the number 0071, which is another" in report
    assert "904_hw.json: It is under the number 0047, which is not in" in report and "scaled" in report


@pytest.mark.parametrize(
    "header",
    [
        "Identifier,Full name,Grade,Maximum Grade,Last modified (grade),Feedback comments",
        "식별자,전체 이름,점수,최고 점수,최종 수정 (성적),피드백 의견",
    ],
)
def test_a_moodle_worksheet_is_filled_by_the_uploaders_number(header, tmp_path, capsys):
    assigned(tmp_path, QUIZ + '[[steps]]\nask = "Why?"\npoints = 0')
    task = gdviz.open_task(tmp_path / "handout.toml", student="31")
    task.answer(2, "<script>alert(1)</script>")
    lines = [f"참여자{30 + place},학생 {place},,100.00,-,{'Mine' * (place == 2)}" for place in range(5)]
    (tmp_path / "book.csv").write_text("\n".join(["성적표,,", "", header, *lines]), "utf-8")
    handed = [
        quiz(tmp_path, "31"),
        quiz(tmp_path, "7", choice=1),
        quiz(tmp_path, "8"),
        *[quiz(tmp_path, "9")] * 2,
    ]
    files = {
        f"학생 {place}_{30 + place}_assignsubmission_file_/hw.json": file for place, file in enumerate(handed)
    }
    archive = zipped(tmp_path / "all.zip", files | {"__MACOSX/._hw.json": b""})
    assert mark(tmp_path, archive, "--into", tmp_path / "book.csv", "-o", tmp_path / "out.csv") == 0
    filled = rows(tmp_path / "out.csv")[3:]
    assert [row[2] for row in filled] == ["100", "0", "100", "", ""]
    assert "&lt;script&gt;" in filled[0][5] and filled[2][5] == "Mine"
    report = capsys.readouterr().out
    assert report.count("Several students") == 2 and "MACOSX" not in report


def test_a_hand_in_of_the_first_format_is_still_marked(tmp_path):
    folder = DATA / "homework-1"
    (tmp_path / "lesson.toml").write_bytes((folder / "lesson.toml").read_bytes())
    (tmp_path / "handout.toml").write_bytes((folder / "handout.toml").read_bytes())
    today = hand_in(done_right(tmp_path, "8"), tmp_path / "8.json")
    mark(tmp_path, folder / "0020261.json", today, "-o", tmp_path / "marks.csv")
    assert points(tmp_path / "marks.csv") == {"0020261": "8", "8": "8"}


def test_a_teachers_own_sheet_is_filled_by_the_students_number(tmp_path):
    assigned(tmp_path, QUIZ)
    (tmp_path / "book.csv").write_text("Name\tID\tQuiz\nKim\t07\nLee\t08\t\n")
    into = ("--into", tmp_path / "book.csv", "--column", "quiz", "-o", tmp_path / "out.csv")
    assert mark(tmp_path, quiz(tmp_path, "07"), *into) == 0
    assert rows(tmp_path / "out.csv", "\t")[1:] == [["Kim", "07", "4"], ["Lee", "08", ""]]


def test_a_log_under_its_code_and_many_warnings_is_handed_in_without_the_code(tmp_path):
    assigned(tmp_path)
    task = done_right(tmp_path, "1")
    code = "import numpy as np\nfor step in range(400):\n    W -= rate * np.mean(error * x)\n    print(W)\n"
    task.answer(5, code + "Warning: no GPU was found\n" * 80 + log_of(task.x, task.y, steps=400))
    handed_in = hand_in(task, tmp_path / "1.json")
    assert not [word for word in ("numpy", "range", "mean", "print") if word in handed_in.read_text()]
    mark(tmp_path, handed_in, "-o", tmp_path / "marks.csv")
    assert points(tmp_path / "marks.csv") == {"1": "8"}
