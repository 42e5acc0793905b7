"""Reading tables, beside NumPy and pandas: python -m benchmarks.reading"""

import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import report, report_ratio, seconds
from gdviz.tables import read_table

_ROWS, _FEW_ROWS = 1_000_000, 100_000
_SHEET_ROWS = 50_000
# In a process of its own, since a peak cannot be reset. Linux hands a parent's ru_maxrss down, but not VmHWM.
_PEAK = """
import re, sys
from pathlib import Path
from gdviz.tables import read_table

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

idle = peak()
read_table(sys.argv[1])
print(peak() - idle)
"""


def write_table(path: Path, rows: int) -> Path:
    values = np.random.default_rng(0).normal(50, 20, (rows, 4))
    np.savetxt(path, values, fmt="%.4f", delimiter=",", header="a,b,c,y", comments="")
    return path


def sales(rows: int) -> pd.DataFrame:
    """Text, dates, plain numbers and money."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "city": random.choice(["Seoul", "Busan", "Daegu", "Jeju"], rows),
            "sold": (np.datetime64("2015-01-01") + random.integers(3_000, size=rows)).astype(str),
            "area": random.uniform(20, 200, rows).round(1),
            "price": random.lognormal(12, 1, rows).round(2),
        }
    )


def read_sales_with_pandas(path: Path) -> None:
    """Told what gdviz must find out."""
    frame = pd.read_csv(path, dtype={"city": "category"}, parse_dates=["sold"])
    frame["price"].str.replace("$", "").str.replace(",", "").astype(float)


def time_mixed_tables(folder: Path) -> None:
    path = folder / "sales.csv"
    frame = sales(_ROWS)
    frame.assign(price=frame["price"].map("${:,.2f}".format)).to_csv(path, index=False)
    report_ratio(
        "A CSV of 1,000,000 rows of text, dates and currency",
        lambda: read_table(path),
        "pandas",
        lambda: read_sales_with_pandas(path),
        2,
    )
    book = folder / "sales.xlsx"
    frame[:_SHEET_ROWS].to_excel(book, index=False)
    report_ratio(
        "An .xlsx of 50,000 rows",
        lambda: read_table(book),
        "pandas with calamine",
        lambda: pd.read_excel(book, engine="calamine"),
        2,
    )


def peak_bytes(path: Path) -> int:
    """The most memory that reading takes above the idle process. Off Linux, only what Python allocates."""
    if sys.platform == "linux":
        return int(
            subprocess.run([sys.executable, "-c", _PEAK, path], capture_output=True, check=True).stdout
        )
    tracemalloc.start()
    read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def longest_stall(path: Path) -> float:
    """How long this thread must wait at most, while another reads."""
    reader = threading.Thread(target=read_table, args=[path])
    ticks = [time.perf_counter()]
    reader.start()
    while reader.is_alive():
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    return float(np.diff(ticks).max())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        large = write_table(Path(folder, "large.csv"), _ROWS)
        small = write_table(Path(folder, "small.csv"), _FEW_ROWS)
        ours = seconds(lambda: read_table(large))
        ratio = ours / seconds(lambda: np.loadtxt(large, delimiter=",", skiprows=1))
        result = f"{ours:.2f} s, {ratio:.2f} times numpy.loadtxt's time"
        report("Reading a 1,000,000 × 4 CSV", result, "at most 2 times", ratio <= 2)

        peak = peak_bytes(large)
        share = peak / large.stat().st_size
        result = f"{peak / 1e6:.0f} MB, {share:.1f} times the file's size"
        report("Its peak memory above the idle process", result, "under 5 times", share < 5)

        slower, larger = ours / seconds(lambda: read_table(small)), peak / peak_bytes(small)
        result = f"{slower:.1f} times the time, {larger:.1f} times the memory"
        report(
            "Reading 1,000,000 rows beside 100,000",
            result,
            "linear: at most 12 times",
            max(slower, larger) <= 12,
        )

        stall = longest_stall(large)
        report(
            "Longest wait of another thread while reading",
            f"{stall * 1e3:.0f} ms",
            "at most 50 ms",
            stall <= 0.05,
        )
        time_mixed_tables(Path(folder))


if __name__ == "__main__":
    main()
