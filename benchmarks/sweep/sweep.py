"""Time everything public beside its nearest peer. Stop it at any time: the same command goes on.

    python benchmarks/sweep/sweep.py [--only PATTERN ...] [--rows N ...] [--kinds KIND ...]

A side gets a minute. A peer is stopped sooner, once ours is clearly past twice its speed.
"""

import argparse
import json
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from cell import measure
from tables import KINDS, make_table
from tasks import TASKS

ROWS = 1000, 100_000, 1_000_000
WIDEST_ROWS = 100_000
LIMIT, TARGET = 60, 2
CLEAR_LEAD, PEER_PATIENCE = 2.2, 1.5  # A peer gets this many times our time, or these seconds.


def run_cell(task, table, tenth, numeric):
    """`tenth` is the same cell at a tenth of the rows and `numeric` on numbers, once run."""
    too_slow = tenth and tenth["ours"].get("seconds", LIMIT) > LIMIT / 10
    if too_slow or (numeric and "over" in numeric["ours"]):
        return {"ours": {"skipped": True}, "peer": {}}
    ours = measure(task.ours, table, LIMIT)
    if task.theirs is None or "error" in ours:
        return {"ours": ours, "peer": {}}
    patience = max(CLEAR_LEAD * ours.get("seconds", LIMIT), PEER_PATIENCE)
    return {"ours": ours, "peer": measure(task.theirs, table, min(patience, LIMIT))}


def describe(cell):
    """Return our time, our peak memory, and the peer's time over ours."""
    ours, peer = cell["ours"], cell["peer"]
    if "seconds" not in ours:
        both = "over" in ours and "over" in peer
        return {"error": "failed", "skipped": "slow"}.get(
            next(iter(ours)), f"> 60 s{', both' * both}"
        )
    seconds, memory = ours["seconds"], f"{ours['megabytes']:,.0f} MB"
    time = f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
    if "over" in peer:
        return f"> {int(10 * peer['over'] / seconds + 1e-6) / 10}× ({time}, {memory})"
    if "seconds" not in peer:
        return f"{time}, {memory}{', peer failed' * ('error' in peer)}"
    ratio = peer["seconds"] / seconds
    stress = "**" * (ratio < TARGET)
    return f"{stress}{ratio:.{1 + (ratio < 0.1)}f}×{stress} ({time}, {memory})"


def print_tables(cells):
    for n_rows in sorted({n_rows for _, _, n_rows in cells}):
        kinds = [kind for kind in KINDS if kind != "wide" or n_rows <= WIDEST_ROWS]
        print(f"\n| {n_rows:,} rows | Peer | {' | '.join(kinds)} |\n{'|---' * (2 + len(kinds))}|")
        for name, task in TASKS.items():
            row = [cells.get((name, kind, n_rows)) for kind in kinds]
            if any(row):
                shown = " | ".join(describe(cell) if cell else "" for cell in row)
                print(f"| `{name}` | {task.peer} | {shown} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", default=["*"], help="Patterns, such as 'DBU*'.")
    parser.add_argument("--rows", nargs="+", type=int, default=ROWS)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--again", action="store_true", help="Time cells that have a result, too.")
    parser.add_argument("--profile", action="store_true", help="Profile our side instead.")
    parser.add_argument("--results", type=Path, default=Path(".cache/sweep.jsonl"))
    options = parser.parse_args()
    options.results.parent.mkdir(exist_ok=True)
    options.results.touch()
    records = map(json.loads, options.results.read_text().splitlines())
    cells = {tuple(record["key"]): record for record in records}
    names = [name for name in TASKS if any(fnmatch(name, word) for word in options.only)]
    for n_rows in options.rows:
        for kind in (kind for kind in options.kinds if kind != "wide" or n_rows <= WIDEST_ROWS):
            keys = [(n, kind, n_rows) for n in names if kind == "numeric" or not TASKS[n].any_kind]
            keys = [key for key in keys if options.again or options.profile or key not in cells]
            with tempfile.TemporaryDirectory() as folder:
                table = keys and make_table(kind, n_rows, Path(folder))
                for key in keys:
                    task = TASKS[key[0]]
                    if options.profile:
                        print(*key, measure(task.ours, table, LIMIT, profile=True) or "")
                        continue
                    tenth = cells.get((key[0], kind, n_rows // 10))
                    numeric = kind != "numeric" and cells.get((key[0], "numeric", n_rows))
                    cells[key] = {"key": key, **run_cell(task, table, tenth, numeric)}
                    with options.results.open("a") as file:
                        print(json.dumps(cells[key]), file=file)
                    errors = (cells[key][side].get("error", "") for side in ("ours", "peer"))
                    print(*key, describe(cells[key]), *errors, flush=True)
    if not options.profile:
        print_tables(cells)


if __name__ == "__main__":
    main()
