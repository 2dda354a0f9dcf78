"""The commands, options and values of the built `gridwind`."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

GRIDWIND = Path(__file__).resolve().parents[2] / "target/debug/gridwind"

OPTION = re.compile(r"^ +(?:(-\w), )?(--[\w-]+)( <\S+>)?(.*)", re.MULTILINE)


def of_command(*words: str) -> Iterator[str]:
    text = subprocess.check_output([GRIDWIND, *words, "-h"], encoding="utf-8")
    command = " ".join(["gridwind", *words])
    (usage,) = re.findall(r"^Usage: (.*)", text, re.MULTILINE)
    required = re.findall(r"(--[\w-]+) <", usage)
    operands = re.sub(r"--[\w-]+ <\S+>", "", usage).count("<")
    yield f"{command} requires {sorted(required)} and {operands} operands"

    for short, long, value, description in OPTION.findall(text):
        option = f"{command} {long}"
        yield f"{option} takes {'a' if value else 'no'} value"
        if short:
            yield f"{option} is also {short}"
        for choices in re.findall(r"\[possible values: (.*?)\]", description):
            yield from (f"{option} accepts {choice}" for choice in choices.split(", "))
        for default in re.findall(r"\[default: (\S+)\]", description):
            yield f"{option} defaults to {default}"

    section = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\S+)", section, re.MULTILINE):
        if name != "help":
            yield from of_command(*words, name)


def facts() -> Iterator[str]:
    return of_command()
