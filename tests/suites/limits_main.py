"""Tries each row with a daemon of its own, and prints what that cost."""

import os
import re
import sys

import limits_agents
import limits_archives
import limits_checks
import limits_review
from limits_support import MEMORY, MIB, REFUSAL_SECONDS, SECONDS, Overrun, Row, trial

TABLES = [limits_review, limits_checks, limits_agents, limits_archives]


def holds(row: Row, size: int, is_past: bool) -> bool:
    with trial() as made:
        made.seconds_per_call = row.seconds_per_call(is_past)
        try:
            said = row.attempt(made, size)
            is_refused = bool(row.past and re.search(row.past, said))
            is_right = is_refused == is_past and (is_past or row.within in said)
        except Overrun as overrun:
            said, is_right = str(overrun), False
        side, verdict = "past" if is_past else "at", "ok" if is_right else "WRONG"
        print(f"| {row.name} | {side} | {size:,} | {made.cost()} | {verdict} |")
    if not is_right:
        print(said[:1500], file=sys.stderr)
    sys.stdout.flush()
    return is_right


def main() -> None:
    only = re.compile(os.environ.get("ONLY", ""), re.IGNORECASE)
    rows = [row for table in TABLES for row in table.ROWS if only.search(row.name)]
    if not rows:
        sys.exit(f"error: no row's name matches `{only.pattern}`")
    print(f"Each process may have {MEMORY // MIB} MiB.")
    print(f"Each call may take {SECONDS} s, or {REFUSAL_SECONDS} s past a limit.\n")
    print("| Limit | Side | Size | Time, s | CPU, s | Client, MiB | Daemon, MiB | |")
    print("| --- " * 8 + "|")
    tries = [(row, past) for row in rows for past in (0, 1) if row.past or not past]
    wrong = sum(not holds(row, row.value + past, bool(past)) for row, past in tries)
    if wrong:
        sys.exit(f"error: {wrong} of {len(tries)} tries went wrong")


if __name__ == "__main__":
    main()
