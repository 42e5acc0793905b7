"""A short script that repeats a run, without gdviz."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gdviz.analysis.plan import Plan
from gdviz.files.atomic import replacing
from gdviz.files.scripts import with_keras, with_numpy, with_tensorflow
from gdviz.files.scripts.data import data_blocks, is_inline, write_data
from gdviz.files.scripts.parts import Parts


@dataclass(frozen=True)
class Style:
    label: str
    heading: Callable[[Parts], str]
    blocks: Callable[[Parts], list[str]]
    always_matrix: bool = False


STYLES = {
    "numpy": Style("NumPy", with_numpy.heading, with_numpy.blocks),
    "tensorflow": Style("GradientTape", with_tensorflow.heading, with_tensorflow.blocks),
    "keras": Style("Keras", with_keras.heading, with_keras.blocks, always_matrix=True),
}


def script_for(plan: Plan, steps: int, style: str, data_name: str = "data.csv") -> str:
    """`data_name` is the file beside the script that holds data too large to stand in it."""
    chosen = STYLES[style]
    parts = Parts(plan, steps, chosen.always_matrix or len(plan.problem.design.terms) > 1)
    blocks = [chosen.heading(parts), *data_blocks(parts, data_name), *chosen.blocks(parts)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def save_data(plan: Plan, folder: Path, stem: str) -> Path | None:
    """Write the data that a script cannot hold, under a name that no other file has."""
    if is_inline(plan):
        return None
    names = (f"{stem}-data{f'-{copy}' * (copy > 1)}.csv" for copy in range(1, 10_000))
    path = next(folder / name for name in names if not (folder / name).exists())
    write_data(path, plan)
    return path


def save_script(path: Path, plan: Plan, steps: int, style: str) -> Path | None:
    """Returns the data's file, if there is one."""
    with replacing(path) as file:
        data = save_data(plan, path.parent, path.stem)
        file.write(script_for(plan, steps, style, data.name if data else "").encode())
    return data
