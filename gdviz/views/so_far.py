"""While the answers are hidden, a frame is fitted only to the steps that have been shown."""

from dataclasses import replace

from gdviz.state.scene import Scene


def known_step(scene: Scene) -> int | None:
    """The cursor, cut to two digits so that long runs are seldom framed anew. None if nothing is hidden."""
    if not scene.display.hide_answers:
        return None
    if scene.step >= scene.last_step:
        return scene.step
    return int(scene.step - scene.step % 10 ** max(len(str(scene.step)) - 2, 0))


def known(scene: Scene) -> Scene:
    """The scene with its runs cut off at that step."""
    if (step := known_step(scene)) is None:
        return scene
    scene = replace(scene, step=step)
    runs = tuple(run and scene.revealed(run) for run in scene.results.runs)
    return replace(scene, results=replace(scene.results, runs=runs))
