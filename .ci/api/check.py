"""Checks that everything which a release has offered is still there.

The listings in `released/` state one fact to a line, and each fact must still hold. After
`./test.sh`, which builds the command and the Python package:

    target/python/bin/python .ci/api/check.py            # compares
    target/python/bin/python .ci/api/check.py --extend   # at a release: adds what is new

The listings began at commit 551bb81. To give something up on purpose, delete its lines.
"""

import argparse
import sys
from pathlib import Path

import command_facts
import python_facts
import rust_facts

RELEASED = Path(__file__).resolve().parent / "released"
PARTS = {"rust": rust_facts.facts, "python": python_facts.facts, "command": command_facts.facts}


def holds(part: str, extend: bool) -> bool:
    listing = RELEASED / f"{part}.txt"
    released = set(listing.read_text(encoding="utf-8").splitlines())
    present = set(PARTS[part]())
    lost, new = sorted(released - present), sorted(present - released)
    print(f"{part}: {len(lost)} of {len(released)} released facts are lost, {len(new)} are new")
    if lost:
        print(*(f"- {fact}" for fact in lost), *(f"+ {fact}" for fact in new), sep="\n")
    elif extend:
        listing.write_text("".join(f"{fact}\n" for fact in sorted(present)), encoding="utf-8")
    return not lost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--extend", action="store_true", help="add new facts, if none is lost")
    parser.add_argument("--only", choices=PARTS, help="leave out the other two parts")
    options = parser.parse_args()
    parts = [options.only] if options.only else PARTS
    verdicts = [holds(part, options.extend) for part in parts]
    sys.exit(0 if all(verdicts) else 1)
