import math
import re
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from functools import cache

import numpy as np
import pytest

import gdviz
from gdviz.core.catalog.optimizers import OPTIMIZERS
from gdviz.core.catalog.views import VIEWS
from gdviz.core.i18n import LANGUAGES
from gdviz.core.settings.fields import OPTIONS
from gdviz.diagnosis.verdict import judge
from gdviz.lessons import course
from gdviz.lessons.offers import within_step
from gdviz.lessons.questions import ChoiceQuestion, NumberQuestion
from gdviz.state.app_state import AppState
from gdviz.state.edits.basic import go_to, toggle_answers
from gdviz.state.edits.lessons import open_step, predict
from gdviz.state.scene import Results, Scene
from gdviz.training.execute import complete
from gdviz.training.predict import predict_typed
from gdviz.views import view_for
from gdviz.views.answers import axes_of, visible
from gdviz.views.graph.view import GraphView
from gdviz.views.marks import Dots, Inscription, Line, Tags
from gdviz.views.view import Message
from gdviz.views.viewport import Viewport
from tests.support import DATA, WORKED, run_of
from tests.views.looking import Shown

STEPS = [(name, number) for name, lesson in course().items() for number in range(len(lesson.steps))]
NUMBER = re.compile(r"(?<![A-Za-z\d.])−?\d+(?:,\d{3})*(?:\.\d+)?")


@cache
def runs_of(step):
    return tuple(complete(step.experiment.data, spec) for spec in step.experiment.specs)


def texts(step):
    return [text for text in (step.ask, step.task, step.explain) if text]


def facts_of_a_formula(run):
    yield from run.objective.coordinates.to_data(run.trace.parameters[[0, 1, -1]]).flat
    yield from (run.cost, run.steps, run.plan.rate, run.plan.spec.momentum)
    if run.plan.spec.hypothesis:
        yield run.data.x.max()


def facts_of_layers(run):
    layers, trace, model = run.objective.model.layers, run.trace, run.model
    yield from (trace.cost[0], run.cost, run.steps, run.data.rows, layers.sizes[-1])
    rows = run.objective.training_cost
    forward, slopes = layers.both_passes(run.plan.start, rows.x, rows.constants, rows.slope)
    yield from (np.sqrt(np.mean(slope**2)) for slope in slopes)
    if layers.activation:
        yield layers.activation.slope({"z": np.linspace(-2, 2, 5)}).max()
        yield from (100 * layers.activation.is_flat(sums).mean() for sums in forward.sums[:-1])
        yield from (0, *layers.sizes)  # an activation bends at 0
    if model.examples.classes and (test := model.examples.test):
        counts = model.confusion(test, run.end)
        yield from (layers.sizes[0], 100 * run.test_accuracy, counts.sum() - counts.trace())
    if not trace.parameters[0].any():
        yield 0
    if run.data.rows == 1:
        yield from (*trace.gradient[0], *(model.predict(run.data.x, run.plan.start) - run.data.y))
    if model.examples.classes:
        yield 100 * run.scores["train"].accuracy
        yield from model.confusion(model.examples.train, run.end).flat


def facts_of_a_threshold(run):
    if rows := run.model.examples.validation:
        scores = run.scores["validation"]
        counts = run.model.confusion(rows, run.end, run.plan.spec.threshold)
        yield from (*counts.flat, *counts.sum(1), counts.sum(), *run.model.examples.classes)
        yield from (100 * share for share in (scores.accuracy, scores.recall, scores.precision) if share)
        yield from (run.plan.spec.threshold, scores.auc)


def facts_of(run):
    if run.plan.spec.hidden or run.plan.spec.model == "softmax":
        yield from facts_of_layers(run)
        return
    if run.plan.spec.function or run.plan.spec.hypothesis:
        yield from facts_of_a_formula(run)
        return
    data, trace, plan = run.data, run.trace, run.plan
    public = gdviz.Run(run)
    errors = run.model.predict(data.x, plan.start) - data.y
    yield from (
        *public.history.weights[[0, min(1, run.steps), -1]].flat,
        *public.history.bias[[0, min(1, run.steps), -1]],
    )
    yield from (*trace.gradient[0], trace.cost[0], run.cost, run.steps, plan.rate, public.stable_below)
    yield from (
        run.steps_to_within_a_percent,
        run.objective.reference.curvature.condition,
        run.test_rmse,
        run.scores["train"].rmse,
    )
    yield from (plan.spec.momentum, plan.spec.degree, plan.spec.l2, plan.spec.epochs, plan.batch_size)
    yield from (
        plan.steps_an_epoch,
        run.objective.rows,
        data.rows - run.objective.rows,
        data.x.max(),
    )
    yield from (errors[-1], errors[-1] ** 2, 100 * (run.scores["train"].accuracy or math.nan))
    yield from trace.gradient[-1]
    if run.scores["train"].accuracy is not None:
        yield 0.5  # the probability on the boundary
        yield from facts_of_a_threshold(run)
    if plan.limit:
        yield float(plan.limit.below(5))
    if public.exact:
        yield from (public.exact.cost, *public.exact.weights)
    if trace.size == 1:
        yield gdviz.ternary_search(public).weight


def facts(step):
    yield 2  # of the square, and of log 2
    for run in runs_of(step):
        yield from facts_of(run)
    for spec in step.solution.specs if step.solution else ():
        yield from facts_of(complete(step.solution.data, spec))
    if step.display.predict:
        typed = [float(value) for value in step.display.predict.split(",")]
        yield from (*typed, *predict_typed(run_of(step.experiment), step.display.predict).values)


@pytest.mark.parametrize(("name", "number"), STEPS)
def test_every_number_that_a_lesson_states_comes_out_of_its_runs(name, number):
    step = course()[name].steps[number]
    known = np.array([fact for fact in facts(step) if fact is not None], float)
    for stated in (found for text in texts(step) for found in NUMBER.findall(text.by_language["en"])):
        value = Decimal(stated.replace(",", "").replace("−", "-"))
        last_digit = (value.normalize() if value > 1e5 else value).as_tuple().exponent
        slack = 0.5 * 10.0**last_digit if last_digit or value > 1_000 else 1e-6
        assert (np.abs(known - float(value)) <= slack).any(), stated


@pytest.mark.parametrize(("name", "number"), STEPS)
def test_a_step_asks_tries_and_explains_in_both_languages_with_the_same_numbers(name, number):
    lesson = course()[name]
    step = lesson.steps[number]
    assert len(texts(step)) == 3 and (step.question is None or step.question.answer is not None)
    for text in (lesson.title, *texts(step)):
        assert text.by_language.keys() == LANGUAGES.keys()
        assert sorted(NUMBER.findall(text.by_language["en"])) == sorted(
            NUMBER.findall(text.by_language["ko"])
        )


@pytest.mark.parametrize(("name", "number"), [(n, k) for n, k in STEPS if course()[n].steps[k].goal])
def test_a_goal_is_open_at_first_and_its_solution_reaches_it(name, number):
    step = course()[name].steps[number]
    assert not step.goal.reached(run_of(step.experiment))
    assert step.goal.reached(run_of(step.solution))


@pytest.mark.parametrize(("name", "number"), [(n, k) for n, k in STEPS if course()[n].steps[k].goal])
def test_a_goal_keeps_its_solution_to_itself_and_shown_controls_can_reach_it(name, number):
    step = course()[name].steps[number]
    given, solved = step.experiment.spec, step.solution.spec
    changed = [key for key in OPTIONS if getattr(given, key) != getattr(solved, key)]
    assert set(changed) <= set(step.display.controls)
    wanted = " ".join(standing.wanted for standing in step.goal.standings(None))
    for key in changed:
        value = OPTIONS[key].in_words(getattr(solved, key))
        assert value not in wanted
        assert value not in NUMBER.findall(f"{step.ask} {step.task}")


def seen_of(name, scene):
    """Return the ends of a view's axes, and the words of its marks but for the graph's given values."""
    view = view_for(name, scene)
    axes = axes_of(view, scene)
    viewport = Viewport.of(axes, 560, 320)
    marks = list(visible([*view.backdrop(scene, viewport), *view.foreground(scene, viewport)], scene.display))
    words = [getattr(mark, "text", "") for mark in marks if not mark.name.startswith(("value", "move"))]
    if isinstance(view, GraphView):
        assert view.drawing(scene, viewport).passes.backward() is None
    return viewport.ranges.ravel().tolist(), [view.note(scene), *words]


@pytest.mark.parametrize(("name", "number"), STEPS)
def test_nothing_gives_the_answer_away_while_a_question_is_open(name, number):
    step = course()[name].steps[number]
    runs = runs_of(step)
    results = Results(step.experiment, step.experiment.data, runs, ("",) * len(runs))
    state = replace(open_step(AppState.first(), course()[name], number), results=results, engine_ready=True)
    scene = state.scene
    at_the_end = go_to(state, None)
    assert at_the_end.scene.step == go_to(state, 10**9).scene.step == scene.step
    assert not state.wanted_sweeps and "confusion" not in state.views
    assert all(isinstance(view_for(other, scene), Message) for other in VIEWS.keys() - state.views)
    without_future = replace(scene, results=replace(results, runs=tuple(map(scene.revealed, runs))))
    for view in state.views:
        ends, words = seen_of(view, scene)
        assert not isinstance(view_for(view, scene), Message)
        if step.cursor is not None:
            assert (ends, words) == seen_of(view, without_future), view
        if isinstance(step.question, NumberQuestion):
            told = [
                float(each.replace(",", "").replace("−", "-")) for each in NUMBER.findall(" ".join(words[1:]))
            ]
            assert not any(map(step.question.accepts, told + ends * (view != "graph"))), view
    answered = predict(at_the_end, None)
    assert answered.playback.saved_step == step.cursor and answered.display == step.display
    assert answered.scene.last_step == toggle_answers(state).scene.last_step > 0


def test_no_place_among_the_choices_is_a_good_guess():
    questions = [course()[name].steps[number].question for name, number in STEPS]
    choices = [question for question in questions if isinstance(question, ChoiceQuestion)]
    for size in {len(question.texts) for question in choices}:
        places = Counter(question.answer for question in choices if len(question.texts) == size)
        counts = [places[place] for place in range(size)]
        assert max(counts) - min(counts) <= 2, (size, counts)
    assert not re.search(r"(.)\1{3}", "".join(str(question.answer) for question in choices))


def test_typed_answers_come_out_of_the_runs():
    for name, number in STEPS:
        step = course()[name].steps[number]
        if isinstance(step.question, NumberQuestion):
            assert any(abs(fact - step.question.answer) < 0.05 for fact in facts(step) if fact is not None)


@pytest.mark.parametrize(("name", "number"), STEPS)
def test_a_verdicts_buttons_change_only_what_the_step_shows(name, number):
    step = course()[name].steps[number]
    for rate in (step.experiment.spec.learning_rate, 50):
        experiment = step.experiment.with_options(learning_rate=rate)
        run = run_of(experiment)
        for fix in within_step(judge(run), step, run.plan.spec).fixes:
            fixed = fix.apply(experiment).spec
            changed = {key for key in OPTIONS if getattr(fixed, key) != getattr(experiment.spec, key)}
            assert changed <= set(step.display.controls)


def test_scaling_is_not_named_before_the_step_that_teaches_it():
    before, teaching = course()["scaling"].steps[1:]
    run = run_of(before.experiment)
    verdict = judge(run)
    assert "unscaled-features" in verdict.causes
    assert "unscaled" not in within_step(verdict, before, run.plan.spec).text
    taught = within_step(verdict, teaching, run.plan.spec)
    assert "unscaled" in taught.text and "scale" in [fix.code for fix in taught.fixes]


def test_the_first_lesson_hears_only_how_its_run_ended():
    step = course()["first-line"].steps[0]
    run = run_of(step.experiment)
    verdict = judge(run)
    told = within_step(verdict, step, run.plan.spec)
    assert "valley" in verdict.text and told.text == verdict.findings[0].sentence and not told.fixes


def test_the_race_of_optimizers_has_them_all():
    specs = course()["optimizers"].steps[-1].experiment.specs
    assert sorted(spec.optimizer for spec in specs) == sorted(OPTIMIZERS) and len(specs) == 8


def test_the_course_starts_with_the_worked_examples():
    assert list(course())[:5] == ["first-line", "one-weight", "exam-scores", "three-features", "mini-batches"]
    for name in ("first-line", "one-weight", "exam-scores"):
        assert run_of(course()[name].experiment).cost == pytest.approx(
            WORKED[name]["history"][-1]["cost"], rel=1e-3, abs=1e-9
        )
    table = np.loadtxt(DATA / "three-features.csv", delimiter=",", skiprows=1)
    for name, low, high in (("three-features", 8.00133, 8.00135), ("mini-batches", 7.98, 8.02)):
        run = run_of(course()[name].experiment)
        assert np.array_equal(run.data.x, table[:, :3]) and low < run.test_rmse < high


def test_the_race_ends_where_the_book_says():
    ends = [complete(None, spec).trace.parameters[-1] for spec in course()["race"].steps[1].experiment.specs]
    book = [[-0.350393, 0.084782], [-0.120162, 0], [0.896414, 0.088086], [0.136007, 0.318245]]
    np.testing.assert_allclose(ends, book, atol=1e-6)


def test_of_the_three_choices_only_adam_crosses_the_plateau():
    step = course()["saddles"].steps[2]
    runs = [run_of(step.experiment.with_options(optimizer=name)) for name in ("adam", "gd", "momentum")]
    assert [step.goal.reached(run) for run in runs] == [True, False, False]


def shown_at_end(view, step, display=None):
    run = run_of(step.experiment)
    cursor = 0 if view == "graph" else run.steps
    return Shown(view, Scene(Results(step.experiment, run.data, (run,)), cursor, display or step.display))


def test_deep_sigmoids_get_less_in_each_earlier_layer_at_every_step():
    lesson = course()["deep-sigmoids"]
    sizes = np.array(
        [line.points[:, 1] for line in shown_at_end("gradients", lesson.steps[1]).all(Line, "size")]
    )
    assert len(sizes) == 7 and (np.diff(sizes, axis=0) > 0).all()
    assert sizes[[0, -1], 0] == pytest.approx([0.000033, 0.5], rel=0.04)
    run = run_of(lesson.experiment)
    verdict = judge(run)
    told = ["vanishes" in within_step(verdict, step, run.plan.spec).text for step in lesson.steps]
    assert told == [False, False, True]


@pytest.mark.parametrize("activation", ["relu", "leaky-relu", "tanh"])
def test_another_activation_alone_cures_the_deep_sigmoids(activation):
    step = course()["deep-sigmoids"].steps[-1]
    assert step.goal.reached(run_of(step.experiment.with_options(activation=activation)))


def test_the_digits_weights_and_mistakes_are_as_their_lesson_says():
    run = run_of(course()["digits"].experiment)
    zero = run.end.reshape(65, 10)[:64, 0].reshape(8, 8)
    assert zero[3:5, 3:5].min() == zero.min() and zero[2:6, [2, 5]].mean() > 0
    counts = run.model.confusion(run.model.examples.test, run.end)
    assert np.count_nonzero(counts.sum(1) - counts.diagonal()) == 4


def test_outputs_that_differ_only_by_rounding_get_no_boundary_and_no_crosses():
    shown = shown_at_end("fit", course()["xor"].steps[0])
    assert not (shown.all(Line, "model") or shown.all(Line, "best") or shown.all(Dots, "wrong"))
    assert shown.one(Tags, "wrong").texts == ["the model cannot tell the classes apart"]


def test_back_propagation_asks_one_question_at_a_time_and_each_on_new_numbers():
    steps = course()["back-propagation"].steps
    assert len({step.experiment.spec.start for step in steps}) == len(steps)
    for step in steps:
        for display in [step.ask_display, *[step.display] * ("backward" in step.task.by_language["en"])]:
            marks = shown_at_end("graph", step, display).foreground
            texts = {mark.name: mark.text for mark in marks if isinstance(mark, Inscription)}
            assert [name for name in texts if name.startswith(("gradient", "open", "question"))] == [
                "gradient cost"
            ]
            assert "=  =" not in texts["move"]
