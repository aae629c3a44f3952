"""Seeded damage to files: to their bytes, their words and numbers, and their structure."""

import copy
import json
import os
import random
import re
from contextlib import suppress

from mien.errors import MienError

EFFORT = int(os.environ.get("MIEN_TEST_EFFORT", "1"))  # multiplies the number of random cases

NUMBERS = [0, 1, -1, 2, 3, 7, 255, 65_536, 2**31 - 1, -(2**31), 2**40, 2**63 - 1]
VALUES = [*NUMBERS, 10**400, 0.5, 1e-320, 1e308, -1e308, float("nan"), float("inf"), None, True]
VALUES += ["", " ", "x", "²", "٣", "\0", "\ud800", "../x", "x" * 5000, [], {}, [[]], [0], [1.5, 2]]
VALUES += [[None, None], [[1, 2, 3]], {"x": 1}, ["a", "a"]]
_WORDS = [str(each).encode(errors="replace") for each in VALUES]
_WORDS += [b"9" * 5000, b"1,5", b"\xff\xfe", b"\r", b"\n", b"&a;", b"\xff" * 4, b"[" * 5000]
_WORDS += [bytes([mark]) for mark in b"\"'<>{}[]#,;=\\/"]


def damaged(data, chance):
    """The bytes, with a few things cut, repeated, overwritten or replaced."""
    for _ in range(chance.choice([1, 1, 1, 2, 5])):
        # Half of the damage falls near the start, where the headers are.
        start = chance.randint(0, min(len(data), chance.choice([400, len(data)])))
        end, new = start + chance.choice([1, 1, 2, 4, 40]), chance.choice(_WORDS)
        match chance.randrange(10):
            case 0:
                end, new = chance.choice([end, len(data)]), b""
            case 1:
                new = data[start:end] * chance.choice([2, 2, 300])
            case 2 | 3:
                new = chance.randbytes(end - start)
            case 4:
                end = start
            case kind:
                pattern = rb"[^\n]*\n" if kind == 5 else rb"[\w.-]+"
                if found := re.compile(pattern).search(data, start):
                    start, end = found.span()
                    new = chance.choice([b"", 2 * found[0]]) if kind == 5 else new
        data = data[:start] + new + data[end:]
    return data


def reshaped(value, chance):
    """A JSON value with one of its parts, at any depth, replaced or left out."""
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.1:
        return chance.choice(VALUES)
    value = copy.copy(value)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = reshaped(value[key], chance)
    return value


def damaged_json(data, chance):
    if chance.random() < 0.25:
        return damaged(data, chance)
    return json.dumps(reshaped(json.loads(data), chance)).encode()


def fuzz(path, read, cases, damage=damaged):
    """Reads a good file, then damaged copies of it. Nothing but a MienError may come of those."""
    good = path.read_bytes()
    read()
    for seed in range(cases * EFFORT):
        path.write_bytes(damage(good, random.Random(seed + len(good))))
        try:
            with suppress(MienError):
                read()
        except Exception as error:
            error.add_note(f"on seed {seed}, which is left in {path}")
            raise
    path.write_bytes(good)
