"""The player's size, and the time from a finished run to its HTML: python -m benchmarks.player"""

import gdviz
from benchmarks.measure import report, seconds


def main() -> None:
    x, y = gdviz.generate("line", size=40)
    watch = gdviz.watch(x, y, learning_rate=0.01)
    for weight, bias in gdviz.fit(x, y, learning_rate=0.01, steps=100).history.parameters:
        watch(weight, bias)
    shown = {
        "A line through 40 points, 1,000 steps": gdviz.fit(x, y, learning_rate=0.01, steps=1_000),
        "A watched loop of 100 steps, once checked": watch,
        "Two classes, 200 rows": gdviz.fit(*gdviz.generate("classes", size=200), model="logistic"),
        "A line through 5,000 points": gdviz.fit(*gdviz.generate("line", size=5_000)),
    }
    for name, run in shown.items():
        html = run._repr_html_()
        assert "<script>" in html, html
        megabytes = len(html.encode()) / 1e6
        taken = seconds(run._repr_html_, repeats=2)
        report(name, f"{taken:.1f} s, {megabytes:.2f} MB", "2 s, 2 MB", taken < 2 and megabytes < 2)


if __name__ == "__main__":
    main()
