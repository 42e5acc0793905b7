"""PyTorch loops that are watched by one line before them."""

import copy
import gc
import io
import pickle

import numpy as np
import pytest

import gdviz
from gdviz.core.errors import InputError
from gdviz.diagnosis.program import Change
from gdviz.loops.capture.frameworks import frozen_values, numbers_of, parts_of

torch = pytest.importorskip("torch")
nn = torch.nn
F = nn.functional
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def data(task):
    x = torch.randn(96, 2, generator=torch.Generator().manual_seed(1))
    classes = torch.cat([x, -x.sum(1, keepdim=True)], 1).argmax(1)
    number = x[:, 0] - 2 * x[:, 1]
    return x, {"classes": classes, "flat": number, "column": number[:, None], "flags": 1.0 * (x[:, :1] > 0)}[
        task
    ]


class Loop:
    """`body` names the lines of one step, which are the methods below."""

    def __init__(
        self, body="zero forward backward step", *, task="column", loss=None, middle=(), last=(),
        link=lambda z: z, optimizer=lambda model: torch.optim.Adam(model.parameters(), 0.02), batch=32,
        model=None, watched=True, epochs=6,
    ):  # fmt: skip
        torch.manual_seed(0)
        self.x, self.y = data(task)
        ending = nn.Linear(8, 3 if task == "classes" else 1)
        layers = [nn.Linear(2, 8), *copy.deepcopy(middle), nn.Tanh(), ending, *last]
        self.model = model() if model else nn.Sequential(*layers)
        self.loss = loss or nn.MSELoss()
        self.link = link
        self.optimizer = optimizer and optimizer(self.model)
        if watched:
            self.watch = gdviz.watch(
                self.x, self.y, model=self.model, loss=self.loss, optimizer=self.optimizer
            )
        rows = torch.utils.data.TensorDataset(self.x, self.y)
        self.loader = torch.utils.data.DataLoader(rows, batch, shuffle=batch < 96)
        self.costs = []
        self.run(body, epochs)

    def run(self, body, epochs=6):
        for _epoch in range(epochs):
            for batch in self.loader:
                self.batch = batch
                for line in body.split():
                    getattr(self, line)()

    def zero(self):
        self.optimizer.zero_grad()

    def zero_model(self):
        self.model.zero_grad(set_to_none=False)

    def forward(self):
        self.cost = self.loss(self.link(self.model(self.batch[0])), self.batch[1])
        self.costs.append(self.cost.item())

    def direct(self):
        self.cost = self.loss(self.model.forward(self.batch[0]), self.batch[1])

    def penalty(self):
        self.cost = self.cost + 0.1 * sum(each.square().sum() for each in self.model.parameters())

    def scale(self):
        self.cost = self.cost / 3

    def negate(self):
        self.cost = -self.cost

    def backward(self):
        self.cost.backward()

    def clip(self):
        nn.utils.clip_grad_norm_(self.model.parameters(), 0.1)

    def clamp(self):
        nn.utils.clip_grad_value_(self.model.parameters(), 0.01)

    def step(self):
        self.optimizer.step()

    def backward_again(self):
        if not self.costs:
            self.forward()
        self.cost.backward(retain_graph=True)

    def third(self):
        if len(self.costs) % 3 == 0:
            self.step()
            self.zero()

    def third_step(self):
        if len(self.costs) % 3 == 0:
            self.step()

    def closure(self):
        self.optimizer.step(lambda: (self.zero(), self.forward(), self.backward(), self.cost)[-1])

    def by_hand(self, rate=0.05, first=0):
        for each in list(self.model.parameters())[first:]:
            each.data -= rate * each.grad

    def uphill(self):
        self.by_hand(-0.01)

    def partly(self):
        self.by_hand(first=1)

    def functional(self):
        weights = list(self.model.parameters())
        for each, slope in zip(weights, torch.autograd.grad(self.cost, weights), strict=True):
            each.data -= 0.05 * slope

    def score(self):
        self.loss(self.model(self.x[:9] + 1), self.y[:9])

    def evaluate(self):
        self.model.eval()
        with torch.no_grad():
            self.score()
        self.model.train()


class Own(nn.Module):
    def __init__(self, holder=nn.ModuleList):
        super().__init__()
        self.hidden = holder([nn.Linear(2, 8)])
        self.out = nn.Linear(8, 1)

    def forward(self, x):
        self.kept = F.relu(self.hidden[0](x.view(-1, 2)))
        return self.out(F.dropout(self.kept, 0.1, self.training))


def frozen():
    model = Own()
    model.hidden.requires_grad_(False)
    return model


def groups(model):
    first, last = model[0].parameters(), model[-1].parameters()
    return torch.optim.SGD([{"params": first, "lr": 0}, {"params": last}], 0.1, 0.9, weight_decay=0.1)


def warming_up(model):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(step / 5, 1))
    optimizer.register_step_post_hook(lambda *_arguments: schedule.step())
    return optimizer


def squares(outputs, targets):
    return ((outputs - targets) ** 2).mean()


CLASSES = {"task": "classes", "loss": nn.CrossEntropyLoss()}
RIGHT = {
    "dropout and batch norm": {"middle": [nn.BatchNorm1d(8), nn.Dropout(0.3)]},
    "clipped by norm": {"body": "zero forward backward clip step"},
    "clipped by value": {"body": "zero forward backward clamp step"},
    "a schedule": {"optimizer": warming_up},
    "groups and decay": {"optimizer": groups},
    "a penalty": {"body": "zero forward penalty backward step", "loss": F.mse_loss},
    "accumulation": {"body": "forward scale backward third"},
    "zero after the step": {"body": "forward backward step zero_model"},
    "zero after the forward pass": {"body": "forward zero backward step"},
    "a function": {"task": "classes", "loss": F.cross_entropy},
    "log_softmax before the loss": CLASSES | {"last": [nn.LogSoftmax(1)]},
    "squeezed": {"task": "flat", "link": torch.squeeze},
    "squeezed for a function": {"task": "flat", "link": torch.squeeze, "loss": squares},
    "squeezed in the loss": {"task": "flat", "loss": lambda z, y: squares(z[:, 0], y)},
    "a sigmoid in the loop": {"task": "flags", "link": torch.sigmoid, "loss": F.binary_cross_entropy},
    "another function in the loop": {"link": torch.sinh},
    "one row at a time": {"task": "flat", "batch": 1, "loss": squares, "epochs": 1},
    "a column made in the loss": {
        "task": "flat",
        "batch": 1,
        "loss": lambda z, y: squares(z, y[:, None]),
        "epochs": 1,
    },
    "evaluation": {"body": "zero forward score evaluate backward step evaluate"},
    "two passes": {"body": "zero forward backward forward backward step"},
    "a closure": {
        "body": "zero closure",
        "batch": 96,
        "optimizer": lambda m: torch.optim.LBFGS(m.parameters(), 0.1),
    },
    "by hand": {"body": "forward backward by_hand zero_model", "optimizer": None},
    "by autograd.grad": {"body": "forward functional", "optimizer": None},
    "forward itself": {"body": "zero direct backward step"},
    "frozen": {"model": frozen},
    "lazy": {"model": lambda: nn.LazyLinear(1)},
}
WRONG = [
    ("gradient-not-reset", {"body": "forward backward step"}),
    ("gradient-not-reset", {"body": "forward backward clip step", "loss": F.l1_loss}),
    ("gradient-not-reset", {"body": "forward backward by_hand", "optimizer": None}),
    ("not-updated", {"body": "zero forward backward"}),
    ("not-updated", {"body": "zero forward step"}),
    ("not-updated", {"body": "forward backward zero step"}),
    ("not-updated", {"body": "forward backward zero_model step", "optimizer": groups}),
    ("not-updated", {"body": "zero forward backward third_step"}),
    ("not-updated", {"optimizer": lambda model: torch.optim.Adam(model[1:].parameters())}),
    ("not-updated", {"optimizer": lambda model: torch.optim.Adam(Own().parameters())}),
    ("not-updated", {"model": lambda: Own(list)}),
    ("not-updated", {"body": "zero_model forward backward partly", "optimizer": None}),
    ("unknown", {"body": "zero backward_again step", "model": lambda: nn.Linear(2, 1)}),
    ("wrong-sign", {"body": "zero_model forward backward uphill", "optimizer": None}),
    ("wrong-sign", {"body": "zero forward negate backward step"}),
    ("broadcast", {"task": "flat"}),
    ("broadcast", {"task": "flat", "loss": squares}),
    ("broadcast", {"link": torch.squeeze, "loss": F.l1_loss}),
    ("extra-activation", CLASSES | {"last": [nn.Softmax(1)]}),
    ("extra-activation", {"task": "classes", "loss": F.cross_entropy, "link": lambda z: z.softmax(1)}),
    ("extra-activation", {"task": "flags", "loss": nn.BCEWithLogitsLoss(), "last": [nn.Sigmoid()]}),
]


@pytest.fixture
def programs(monkeypatch):
    """Collect what would be judged, since the trials take most of a check's time."""
    from gdviz.loops import torch_loop

    found = []
    monkeypatch.setattr(torch_loop, "with_troubles", lambda check, program: found.append(program) or check)
    return found


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_loop_is_right_and_runs_as_if_unwatched(name, programs):
    loop = Loop(**RIGHT[name])
    check = loop.watch.check()
    drawn = torch.rand(1)
    assert check.outcome == "right", check.message
    assert bool(programs) != (name in ("another function in the loop", "forward itself"))
    unwatched = Loop(**RIGHT[name], watched=False)
    assert drawn == torch.rand(1)
    assert all(map(torch.equal, loop.model.state_dict().values(), unwatched.model.state_dict().values()))


@pytest.mark.parametrize(("cause", "options"), WRONG)
def test_a_planted_mistake_is_named(cause, options):
    check = Loop(**options).watch.check()
    assert (check.outcome, check.cause) == ("wrong", cause), check.message


@pytest.mark.parametrize(
    "options", [{"epochs": 0}, {"epochs": 1, "batch": 96}, {"loss": squares, "link": torch.sinh}]
)
def test_what_cannot_be_told_is_undecided(options):
    assert Loop(**options).watch.check().outcome == "undecided"


@pytest.mark.parametrize(
    ("trouble", "options"),
    [
        ("wrong-loss", {"task": "classes", "loss": nn.NLLLoss(), "last": [nn.Softmax(1)]}),
        ("constant-output", {"task": "flags", "loss": nn.BCELoss(), "last": [nn.Softmax(1)]}),
    ],
)
def test_the_model_is_judged_too(trouble, options):
    check = Loop(**options).watch.check()
    assert check.outcome == "right"
    assert trouble in check.troubles


def test_a_mended_loop_is_checked_anew(programs):
    loop = Loop("forward backward step")
    assert loop.watch.check().cause == "gradient-not-reset"
    loop.run("zero forward backward step")
    assert loop.watch.check().outcome == "right"


@pytest.mark.parametrize("loss", [nn.MSELoss(), F.mse_loss])
def test_the_history_holds_the_loops_own_costs_and_gradients(loss):
    loop = Loop("zero forward score backward step", loss=loss, epochs=10)
    history = loop.watch.history
    assert history.steps[-1] > 20
    np.testing.assert_allclose(history.cost, np.array(loop.costs)[history.steps], rtol=1e-6)
    first = Loop("forward backward", watched=False, epochs=0)
    first.batch = next(iter(first.loader))
    first.forward()
    first.backward()
    size = torch.cat([each.grad.flatten() for each in first.model[2].parameters()]).norm()
    assert list(history.gradient_sizes) == ["0", "2"]
    assert history.gradient_sizes["2"][0] == pytest.approx(size.item())


def test_a_watched_model_is_saved_and_copied_without_gdviz():
    loop = Loop(epochs=0)
    file = io.BytesIO()
    torch.save((loop.model, loop.loss, loop.optimizer), file)
    file.seek(0)
    saved = pickle.dumps(loop.model)
    assert b"gdviz.loops" not in saved
    for twin in (copy.deepcopy(loop.model), pickle.loads(saved), torch.load(file, weights_only=False)[0]):
        twin(loop.x).sum().backward()
        assert twin(loop.x).equal(loop.model(loop.x))
    assert loop.watch._watched.steps == 0


def test_hooks_do_not_pile_up_and_leave_with_the_watch():
    loop = Loop(epochs=0)
    parts = {"model": loop.model, "loss": loop.loss, "optimizer": loop.optimizer}
    watches = [gdviz.watch(loop.x, loop.y, **parts) for _again in range(3)]
    hooks = [loop.model._forward_hooks, loop.loss._forward_hooks, loop.model[0].weight._backward_hooks]
    assert [len(each) for each in hooks] == [1, 1, 1]
    watches.clear()
    gc.collect()
    assert not any(hooks)


def test_a_loss_that_is_only_a_class_is_refused():
    with pytest.raises(InputError, match="own loss function"):
        gdviz.watch(*data("column"), model=Own(), loss=nn.MSELoss)


def test_a_copy_retraces_the_loop_and_takes_changes(programs):
    loop = Loop(batch=96, optimizer=groups, body="zero forward scale backward step")
    loop.watch.check()
    (program,) = programs
    state = torch.get_rng_state()

    def outputs(steps, y=program.y, **change):
        return program.trained(Change(**change), program.x, y, steps, lambda: False).outputs(program.x)

    np.testing.assert_allclose(outputs(6), loop.model(loop.x).detach(), atol=1e-5)
    start = Loop(epochs=0, watched=False).model
    torch.set_rng_state(state)
    start[1] = nn.ReLU()
    expected = start(loop.x).sigmoid().detach()
    np.testing.assert_allclose(outputs(0, hidden_activation="relu", output_activation="sigmoid"), expected)
    assert outputs(
        3, np.arange(96) % 3, output_units=3, loss="categorical", rate=0.1, usual_weights=True
    ).shape == (96, 3)
    assert state.equal(torch.get_rng_state())


def test_layers_are_read_with_the_functions_between_them(programs):
    Loop(model=Own).watch.check()
    layers = [(each.name, each.units, each.activation) for each in programs[0].layers]
    assert layers == [("hidden.0", 8, "relu"), ("out", 1, "linear")]


def test_any_frameworks_parameters_are_read():
    import tensorflow as tf

    model = frozen().bfloat16()
    assert [part.shape for part in parts_of(model.parameters())] == [(8, 2), (8,), (1, 8), (1,)]
    assert frozen_values(model).tolist() == [True] * 24 + [False] * 9
    assert numbers_of(torch.tensor([1.5], dtype=torch.bfloat16, requires_grad=True)).tolist() == [1.5]
    module = tf.Module()
    module.b = tf.Variable(2.0, trainable=False)
    module.w = tf.Variable(1.0)
    assert np.concatenate(parts_of(module)).tolist() == [1, 2]
    assert frozen_values(module).tolist() == [False, True]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("optimizer", "rate"), [("Adam", 0.02), ("SGD", 0.03)])
def test_no_setting_is_blamed_where_a_single_unit_cannot_learn_xor(optimizer, rate, seed):
    torch.manual_seed(seed)
    x, y = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]]), torch.tensor([[0.0], [1], [1], [0]])
    model, loss = nn.Sequential(nn.Linear(2, 1), nn.Sigmoid()), nn.BCELoss()
    optimizer = getattr(torch.optim, optimizer)(model.parameters(), rate)
    watch = gdviz.watch(x, y, model=model, loss=loss, optimizer=optimizer)
    for _step in range(300):
        optimizer.zero_grad()
        loss(model(x), y).backward()
        optimizer.step()
    assert watch.check().troubles == ()


def test_a_short_run_of_adam_at_a_usual_rate_is_not_told_to_raise_it():
    assert Loop(batch=96, epochs=4).watch.check().troubles == ("too-few-epochs",)
