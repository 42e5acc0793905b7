import json
import tomllib

import numpy as np
import pytest

import gdviz
from gdviz.cli import main
from gdviz.core.samples import KINDS, Sample
from gdviz.lessons import course, load, parse
from gdviz.lessons.handout import task_id, write_handout
from gdviz.lessons.questions import Text
from tests.homework.course import assigned, descend, done_right, log_of
from tests.support import EXAMPLES, ROOT

SAMPLE = 'version = 3\nvary = true\n[experiment]\nsample = { kind = "line", size = 9 }\n'
SAMPLE += "settings = { learning_rate = 0.01, steps = 50 }\n[[steps]]\n"
TABLE = """version = 3
[experiment]
features = ["hours"]
target = "score"
columns = { name = ["Kim", "Lee", "Park"], hours = [1, 2, 4], sleep = [7, 5, 6], score = [2, 5, 7] }
runs = [{ learning_rate = 0.01, steps = 20 }]
[[steps]] # the secret
task = "Try"
goal = { cost_below = 3, settings = { cost = "huber", steps = 20 } }
solution = { cost = "huber", learning_rate = 0.0777 }
[[steps]]
explain = "Only the secret"
[[steps]]
ask = "How many?"
number = 31337
tolerance = 4.25
"""


@pytest.mark.parametrize("name", course())
def test_every_shipped_lesson_gives_a_handout_with_the_same_runs_and_no_answers(name, tmp_path):
    lesson = load(next((ROOT / "gdviz/lessons/course").glob(f"*/??-{name}.toml")))
    write_handout(tmp_path / "handout.toml", lesson)
    text = (tmp_path / "handout.toml").read_text("utf-8")
    for record in tomllib.loads(text)["steps"]:
        assert not record.keys() & {"answer", "solution", "explain", "tolerance"}
        assert record.get("number", "?") == "?"
    for own, given in zip(lesson.steps, load(tmp_path / "handout.toml").steps, strict=True):
        assert (given.experiment.specs, given.points) == (own.experiment.specs, own.points)
        assert given.asks_for == own.asks_for
        assert np.array_equal(given.experiment.data.x, own.experiment.data.x)
        assert not any(words in text for words in own.explain.by_language.values() if words)


def test_a_handout_has_no_unused_column_comment_or_setting_to_find(tmp_path):
    assigned(tmp_path, TABLE)
    text = (tmp_path / "handout.toml").read_text("utf-8")
    assert not [word for word in ("Kim", "sleep", "secret", "huber", "0777", "31337", "4.25") if word in text]
    handout = load(tmp_path / "handout.toml")
    assert handout.steps[0].goal.settings == {"steps": 20}
    assert [step.points for step in handout.steps] == [1, 0, 1]


def test_a_handout_never_replaces_a_lesson(tmp_path, capsys):
    lesson = assigned(tmp_path)
    (tmp_path / "other.toml").write_text(TABLE)
    assert main(["assign", str(lesson), "-o", str(tmp_path / "other.toml")]) == 2
    assert main(["assign", str(tmp_path / "handout.toml"), "-o", str(tmp_path / "again.toml")]) == 2
    assert (tmp_path / "other.toml").read_text() == TABLE and "holds no answers" in capsys.readouterr().err
    assigned(tmp_path)


def test_a_students_data_is_fixed_for_good():
    """These numbers are part of the format: with others, earlier hand-ins would be marked wrong."""
    data = Sample("line", 3).experiment("0020261").data
    assert (data.x.ravel().tolist(), data.y.tolist()) == ([2.63, 3.885, 4.921], [6.006, 7.63, 10.009])


@pytest.mark.parametrize("kind", KINDS)
def test_each_student_has_other_data(kind):
    drawn = [Sample(kind, 30).experiment(student).data.x for student in ("012", "12", "가1", "A1", "a1")]
    assert len({each.tobytes() for each in drawn}) == 4


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("answer = 3", "answer = 1", True),
        ("points = 3", "points = 4", True),
        ("by = 1000", "by = 900", True),
        ("size = 8", "size = 9", False),
        ("Positive", "Up", False),
    ],
)
def test_only_what_was_asked_names_a_task(old, new, is_same):
    source = (EXAMPLES / "homework.toml").read_text("utf-8")
    assert (task_id(parse(source, "a")) == task_id(parse(source.replace(old, new), "b"))) == is_same


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            SAMPLE + 'ask = "?"\nnumber = { of = "w1" }',
            "step 1: number: “of” must be one of cost, stable_below, W, b",
        ),
        (SAMPLE + 'ask = "?"\nnumber = "?"', "Only a handout"),
        (SAMPLE + 'ask = "?"\nnumber = 1\nloop = true', "cannot also have"),
        (SAMPLE + 'task = "Look"\npoints = 2', "Points need something"),
        (SAMPLE + 'ask = "?"\npoints = -1', "step 1: points"),
        (TABLE.replace("version = 3", "vary = true"), "needs a sample"),
    ],
)
def test_a_mistake_in_homework_is_named(source, words):
    with pytest.raises(gdviz.InputError, match=words):
        parse(source, "lesson")


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [
        ("goal = { cost_below = 1 }\nsolution = { learning_rate = 0.04 }", 0, "Every solution"),
        ("goal = { cost_below = 0.3 }\nsolution = { learning_rate = 0.04 }", 1, "below 0.3 ("),
        ('number = { of = "cost", at = 51 }', 1, "ends at step 50"),
        ('number = { of = "cost", at = 1 }\ntolerance = "50%"', 0, "right for others too"),
        ("goal = { cost_below = 900 }", 0, "met as the step starts"),
        ('number = { of = "cost", at = 0 }', 0, "window shows this number"),
        ('number = { of = "W" }\n[[steps]]\nask = "Why?"', 0, "Step 2 shows a run on the same data"),
        ("loop = true\nsettings.batch_size = 3", 0, "you will have to mark"),
        (
            "goal = { start_cost_below = 9 }\nsolution = { start = [1.5, 2] }\nlook.controls = []",
            0,
            "leaves out",
        ),
    ],
)
def test_checking_a_lesson_tries_it_on_many_variants(step, status, words, tmp_path, capsys):
    (tmp_path / "lesson.toml").write_text(SAMPLE + f'ask = "?"\n{step}')
    assert main(["lessons", "--check", str(tmp_path / "lesson.toml")]) == status
    assert words in capsys.readouterr().out


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (r"So $\hat{y} \le \frac{x^2}{2}$.", "So y\N{COMBINING CIRCUMFLEX ACCENT} ≤ x²/2."),
        ("It costs $5 or $10.", "It costs $5 or $10."),
        (r"$\unknown{a}^$ <b>", r"\unknowna^( ) <b>"),
    ],
)
def test_only_formulas_are_typeset(written, shown):
    assert str(Text({"en": written})) == shown


def test_answers_can_be_changed_and_outlast_a_restart(tmp_path):
    assigned(tmp_path)
    task = done_right(tmp_path, "007")
    other_notebook = gdviz.open_task(tmp_path / "handout.toml", student=" ００７ ")
    other_notebook.answer(4, "너무 커서")
    task.answer(1, 2)
    task.answer(5, None)
    gdviz.open_task(tmp_path / "handout.toml", student="007").hand_in(tmp_path / "hw.json")
    record = json.loads((tmp_path / "hw.json").read_text("utf-8"))
    other_notebook.hand_in(tmp_path / "other.json")
    assert json.loads((tmp_path / "other.json").read_text("utf-8")) == record
    assert record["student"] == "007"
    assert record["answers"] == {
        "1": {"answer": 2},
        "2": {"answer": pytest.approx(next(descend(task.x, task.y))[0], rel=0.01)},
        "3": {"settings": {"learning_rate": 0.04}},
        "4": {"answer": "너무 커서"},
        "5": {},
    }
    assert "task.solve(3, learning_rate=0.04)" in repr(task) and task.run(3).status == "converged"
    assert "task.answer(1, …)" in repr(gdviz.open_task(tmp_path / "handout.toml", student="7"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda task: task.answer(1, 0), "from 1 to 3"),
        (lambda task: task.answer(6, 1), "from 1 to 5"),
        (lambda task: task.answer(2, float("nan")), "step 2: Type one number"),
        (lambda task: task.answer(3, 1), "asks no question"),
        (lambda task: task.answer(4, "a" * 5_000), "limit"),
        (lambda task: task.answer(5, log_of(task.x, task.y, steps=3)), "at least 10"),
        (lambda task: task.answer(5, "\n".join(f"{k} cost {0.9**k:.1f}" for k in range(20))), "more digits"),
        (lambda task: task.answer(5, [0.7, 0.6]), "the watch of your loop"),
        (lambda task: task.solve(1, learning_rate=0.1), "no goal"),
        (lambda task: task.solve(3, steps=9), "stays as it is: Steps"),
        (lambda task: task.solve(3, learning_rate=0.1, kept_scale="standard"), "Scaling"),
        (lambda task: task.solve(3, learning_rate=None), "not auto"),
        (lambda task: task.run(2), "stays hidden"),
        (lambda task: task.hand_in("handout.toml"), ".json"),
    ],
)
def test_a_bad_answer_is_refused_and_loses_nothing(call, words, tmp_path):
    assigned(tmp_path)
    task = done_right(tmp_path, "1")
    before = repr(task)
    with pytest.raises(gdviz.InputError, match=words):
        call(task)
    assert repr(task) == before
