"""Logs come from loops written as learners write them, in NumPy or eager TensorFlow."""

import json
import random

import numpy as np
import pytest

from gdviz.cli import main
from gdviz.core.errors import InputError
from gdviz.engine.runtime import tensorflow
from gdviz.files.spreadsheets import write_history
from gdviz.loops import check_log, read_log
from tests.support import DATA, WORKED, experiment_of, noisy, run_of

X, Y = np.array([1.0, 2, 3, 4, 5]), np.array([2.2, 2.8, 4.5, 3.7, 5.5])
MISTAKES = [
    "half-gradient",
    "summed-gradient",
    "wrong-sign",
    "sequential-update",
    "broadcast",
    "bias-not-updated",
    "gradient-not-reset",
]


def learners_loop(mistake=None, rate=0.01, steps=60, start=(2.9, 0.5), dtype=np.float64):
    """(W, b, cost) before each update."""
    x, y, (w, b), rate = X.astype(dtype), Y.astype(dtype), map(dtype, start), dtype(rate)
    y = y.reshape(-1, 1) if mistake == "broadcast" else y
    dw = db = dtype(0)
    for step in range(steps + 2):
        error = w * x + b - y
        yield w, b, np.mean(error**2)
        factor = {"half-gradient": 1, "summed-gradient": 2 * len(x), "wrong-sign": -2}.get(mistake, 2)
        if mistake != "gradient-not-reset":
            dw = db = dtype(0)
        dw += factor * np.mean(error * x)
        w -= rate * dw
        db += factor * np.mean(w * x + b - y if mistake == "sequential-update" else error)
        if mistake != "bias-not-updated":
            b -= rate * db
        if mistake == "kick" and step == 29:
            w += 0.3


def printed(states, line, every=1, late=False):
    states = list(states)
    return "\n".join(
        line.format(i=i, w=states[i + late][0], b=states[i + late][1], cost=states[i][2])
        for i in range(0, len(states) - 1, every)
    )


def check(text, x=X, y=Y, **options):
    experiment = experiment_of(x, y, **{"learning_rate": 0.01} | options)
    return check_log(experiment.data, experiment.spec, text)


FORMS = {
    "tutorial": ("{i:5}|{w:10.4f}|{b:10.4}|{cost:10.6f}", {"every": 10, "late": True}, {}),
    "csv": ("{i},{w},{b},{cost}", {}, {}),
    "cost first": ("{i:5} | {cost:10.4f} | {w:10.6f}", {"every": 5, "late": True}, {}),
    "costs alone": ("{i} | {cost:.4f}", {"every": 3}, {"start": [2.9, 0.5]}),
    "labels": ("step {i}: loss = {cost:.3f}, b = [{b:.3f}], W1 = [{w:.3f}], lr = 0.01", {}, {}),
    "tensors": ("{i} tf.Tensor({cost}, shape=(), dtype=float32) {w} {b}", {"late": True}, {}),
    "korean": ("스텝 {i} 가중치 {w:.4f} 편향 {b:.4f}", {"every": 2}, {}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("mistake", [None, *MISTAKES])
def test_each_mistake_is_named_in_each_form_of_log(mistake, form):
    line, printing, options = FORMS[form]
    result = check(printed(learners_loop(mistake, dtype=np.float32), line, **printing), **options)
    assert (result.cause, result.matches) == (mistake, mistake is None), result.message
    assert (result.first_wrong_step is None) == result.matches


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_first_wrong_step_is_found(mistake):
    expected = {"broadcast": 0, "gradient-not-reset": 2}.get(mistake, 1)
    log = "step,W,b,cost\n" + printed(learners_loop(mistake), "{i},{w},{b},{cost}")
    assert check(log, start=[2.9, 0.5]).first_wrong_step == expected


def test_a_late_departure_with_no_known_cause_says_so():
    result = check(printed(learners_loop("kick"), "{i} {w:.5f} {b:.5f} {cost:.5f}"))
    assert (result.cause, result.first_wrong_step) == ("unknown", 30)
    assert "none of the known mistakes" in result.message


def test_another_rate_is_measured_and_a_named_mistake_gives_both_readings():
    log = printed(learners_loop(rate=0.003), "{i} {w:.4f} {b:.4f} {cost:.4f}", 10, True)
    result = check(log)
    assert result.cause == "different-rate" and "is 0.003" in result.message
    unnamed = check(log, learning_rate=None)
    assert (unnamed.outcome, unnamed.assumed["learning_rate"]) == (
        "right",
        0.003,
    ) and "0.003" in unnamed.reading
    half = check(printed(learners_loop("half-gradient"), "{i} {w} {b} {cost}"))
    assert "convention" in half.message and "0.005" in half.message


def test_causes_that_print_the_same_are_both_named():
    # With x centred, W and b do not affect each other, so their order cannot show.
    x, w, b, lines = X - 3, 0.0, 0.0, []
    for step in range(20):
        lines.append(f"{step} {w:.6f} {b:.6f}")
        w, b = w - 0.02 * np.mean((w * x + b - Y) * x), b - 0.02 * np.mean(w * x + b - Y)
    result = check("\n".join(lines), x)
    assert result.matches and "sequential-update" in result.also and "cannot rule out" in result.message


def test_a_right_loop_that_overflows_is_right():
    with np.errstate(all="ignore"):
        log = printed(learners_loop(rate=0.2, steps=200, dtype=np.float32), "{i} {w} {b} {cost}", 5)
    result = check(log, learning_rate=0.2)
    assert "nan" in log and result.matches and result.troubles == ("rate-too-high",)


def test_a_real_gradient_tape_loop_passes():
    tf, example = tensorflow(), WORKED["exam-scores"]
    x, y = tf.constant(example["x"]), tf.constant(example["y"])[:, None]
    w, b, lines = tf.Variable([[0.3], [-1.2], [0.8]]), tf.Variable([0.4]), []
    for step in range(401):
        with tf.GradientTape() as tape:
            cost = tf.reduce_mean(tf.square(x @ w + b - y))
        for variable, slope in zip((w, b), tape.gradient(cost, [w, b]), strict=True):
            variable.assign_sub(1e-6 * slope)
        if step % 50 == 0:
            lines.append(f"{step} cost: {cost.numpy():.4f} W: {w.numpy()} b: {b.numpy()}")
    assert check("\n".join(lines), example["x"], example["y"], learning_rate=1e-6).matches


@pytest.mark.parametrize("name", WORKED)
def test_the_worked_examples_costs_pass(name):
    example = WORKED[name]
    log = "\n".join(f"{line['step']:5} | {line['cost']:10.4f}" for line in example["history"])
    assert check(log, example["x"], example["y"], **example["options"]).matches


@pytest.mark.parametrize(("factor", "cause"), [(2, "unknown"), (1, "unknown"), (20, "summed-gradient")])
def test_one_shuffled_batchs_cost_an_epoch_shows_only_a_gross_mistake(factor, cause):
    table = np.loadtxt(DATA / "three-features.csv", delimiter=",", skiprows=1)[:80]
    x, y, rng = np.column_stack([table[:, :3], np.ones(80)]), table[:, 3], np.random.default_rng(99)
    w, lines = np.zeros(4), []
    for epoch in range(40):
        for rows in rng.permutation(80).reshape(8, 10):
            error = x[rows] @ w - y[rows]
            w -= 0.01 * factor * error @ x[rows] / 10
        lines.append(f"epoch {epoch}: loss is {np.mean(error**2):.4f}")
    assert check("\n".join(lines), x[:, :3], y, batch_size=10).cause == cause


def test_what_keras_prints_passes():
    costs = [cost for _w, _b, cost in learners_loop(start=(0, 0), steps=10)]
    log = "".join(
        f"Epoch {i + 1}/12\n1/1 - 0s - 31ms/step - loss: {cost:.4f}\n" for i, cost in enumerate(costs)
    )
    assert check(log).matches


@pytest.mark.parametrize("options", [{}, {"scale": "standard", "optimizer": "adam", "batch_size": 2}])
def test_gdvizs_own_history_passes_as_excel_saves_it(options, tmp_path):
    options = {"learning_rate": 0.01, "steps": 40} | options
    write_history(tmp_path / "log.csv", run_of(experiment_of(X, Y, **options)))
    text = read_log(tmp_path / "log.csv")
    assert check(text, **options).matches
    assert check(text.replace(",", ";").replace(".", ","), **options).matches


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("", "no lines"),
        ("0 W: [1 2 3] b: 4\n1 W: [1 2 4] b: 4", "do not fit"),
        ("0 1\n99999999999 2", "limit"),
    ],
)
def test_a_log_that_cannot_be_checked_is_refused(log, cause):
    with pytest.raises(InputError, match=cause):
        check(log)


@pytest.mark.parametrize(
    "log",
    ["0 1.5", "0.5 1\n0.25 2", "0 1 2 3 4 5\n1 1 2 3 4 6", "0 | cost 45.66\n1 | cost 26.6\n2 | cost 15.5"],
)
def test_a_log_that_shows_too_little_is_undecided_and_says_what_to_add(log):
    result = check(log)
    assert (result.outcome, result.cause, result.matches) == ("undecided", "unknown", False)
    assert "print(step, W, b, cost)" in result.message


STORED = json.loads((DATA / "logs" / "cases.json").read_text("utf-8"))


@pytest.mark.parametrize("name", STORED)
def test_what_people_print_is_read_and_judged_truly(name, capsys):
    case = STORED[name]
    main(
        [
            "check",
            *(str(DATA / "logs" / f"{name}.{end}") for end in ("csv", "log")),
            *case["options"],
            "--json",
        ]
    )
    result = json.loads(capsys.readouterr().out)
    truth = {"right": ("right", None), "other": ("wrong", "unknown")}.get(
        case["truth"], ("wrong", case["truth"])
    )
    fair = (
        []
        if case["decidable"]
        else [("undecided", "unknown"), *[("wrong", "unknown")] * (truth[0] == "wrong")]
    )
    assert (result["outcome"], result["cause"]) in (truth, *fair), result["message"]
    assert case["trouble"] in (None, *result["troubles"])


def test_any_text_gives_a_result_or_a_refusal():
    rng, outcomes = random.Random(0), set()
    good = printed(learners_loop(steps=3), "{i} | {w:.3f} | {b:.3f} | {cost:.3f}")
    junk = ["", "\n", "nan", "1e999", "-", "e", "0", "cost", "W:", "[", ",", "1e-400", "\0", "epoch", "٣"]
    for _ in range(20):
        at = rng.randrange(len(good))
        try:
            outcomes.add(check(good[:at] + rng.choice(junk) + good[at + rng.choice([0, 1, 60]) :]).matches)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, False, "refused"}


@pytest.mark.parametrize("mistake", [None, *MISTAKES])
def test_a_log_that_counts_from_one_and_begins_at_step_ten(mistake):
    states = list(learners_loop(mistake, steps=100, dtype=np.float32))
    lines = [f"{i} {states[i][0]:.4f} {states[i][1]:.4f} {states[i - 1][2]:.6f}" for i in range(10, 101, 10)]
    assert check("\n".join(lines)).cause == mistake


@pytest.mark.parametrize(
    ("rate", "cause"), [(1e-6, None), (5e-7, "half-gradient"), (5e-6, "summed-gradient")]
)
def test_a_lone_column_is_not_taken_for_the_bias(rate, cause):
    example = WORKED["exam-scores"]
    x, y, w = np.c_[example["x"], np.ones(5)], np.array(example["y"]), np.array(example["options"]["start"])
    lines = []
    for step in range(1_001):
        lines += [f"{step} | {np.mean((x @ w - y) ** 2):.4f}"] * (step % 100 == 0)
        w = w - rate * 2 * (x @ w - y) @ x / 5
    assert check("\n".join(lines), example["x"], y, **example["options"]).cause == cause


@pytest.mark.parametrize(("gain", "cause"), [(1, None), (23, "summed-gradient")])
def test_a_logistic_loop_from_an_unknown_start(gain, cause):
    x, y = noisy("logistic")
    rows, w, lines = np.c_[x, np.ones(23)], np.array([4.0, 5.0, -3.0]), []
    for step in range(1, 601):
        z = rows @ w
        w = w - 0.1 * gain * (1 / (1 + np.exp(-z)) - y) @ rows / 23
        lines += [
            f"{step} W={w[:2].round(5)} b={w[2]:.5f} loss={np.mean(np.logaddexp(0, z) - y * z):.5f}"
        ] * (step % (100 // gain) == 0)
    assert check("\n".join(lines), x, y, model="logistic", learning_rate=0.1).cause == cause


def bare_log(seed, rows_of, gains=1.0):
    """Return 30 unlabelled lines of W, b and the cost from a random start, with their data."""
    rng = np.random.default_rng(seed)
    x = rng.normal(1, 1, 12)
    y = 2 * x + rng.normal(3, 1, 12)
    design, theta, lines = np.column_stack([x, np.ones(12)]), rng.normal(size=2), []
    for step, rows in zip(range(30), rows_of(rng), strict=False):
        errors = design @ theta - y
        lines.append(f"{step} {theta[0]:.4f} {theta[1]:.4f} {np.mean(errors**2):.4f}")
        theta = theta - 0.02 * errors[rows] @ design[rows] / len(rows) * gains
    return "\n".join(lines), x, y


@pytest.mark.parametrize("seed", range(2))
def test_a_steady_swerve_is_wrong_and_is_shown_in_the_columns_that_the_cost_proves(seed):
    result = check(*bare_log(seed, lambda _rng: [np.arange(12)] * 30, [2.5, 0.4]))
    assert (result.outcome, result.cause) == ("wrong", "unknown")
    assert "step, W, b, cost" in result.reading


@pytest.mark.parametrize("size", [2, 3, 6])
def test_shuffled_batches_that_nobody_mentioned_are_not_called_wrong(size):
    def batches(rng):
        return np.concatenate([rng.permutation(12) for _epoch in range(30)]).reshape(-1, size)

    assert check(*bare_log(size, batches)).outcome != "wrong"


def test_a_cost_that_roughly_suits_swapped_columns_does_not_prove_them():
    rng = np.random.default_rng(39)
    x = rng.normal(1, 1, 14).round(1)
    y = (x * rng.normal(1, 1) + rng.normal(2, 0.5, 14)).round(1)
    design, theta, lines = np.column_stack([x, np.ones(14)]), rng.normal(size=2), []
    for step in range(125):
        errors = design @ theta - y
        theta = theta + 0.02 * errors @ design / 14
        lines.append(f"{step} {np.mean(errors**2):.4f} {theta[0]:.4f} {theta[1]:.4f}")
    assert check("\n".join(lines[::5]), x, y).cause == "wrong-sign"
