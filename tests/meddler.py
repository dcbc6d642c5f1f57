#!/usr/bin/python3
"""meddler.py SEED COMMAND...: a launcher that spoils some of what a real agent says."""

import os
import random
import struct
import subprocess
import sys

NUMBERS = [0, 1, 2, 3, 64, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, 2**63, 2**64 - 1]
TEXTS = [b"", b"../victim", b"victim", b"\x1b]0;x\x07\xff", b"%s%n", b"' OR 1; --", b"a" * 70000]
HELLO, PONG = 20, 21
chance = random.Random(sys.argv[1])


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def take_varint(data, at):
    number = shift = 0
    while True:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return number, at


def fields(data):
    """Protobuf's tags, each with a number or with bytes."""
    at, found = 0, []
    while at < len(data):
        tag, at = take_varint(data, at)
        value, at = take_varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        if tag & 7 not in (0, 2) or at > len(data) or tag < 8:
            raise IndexError
        found.append((tag, value))
    return found


def pack(found):
    return b"".join(
        varint(tag) + (varint(len(value)) + value if tag & 7 else varint(value))
        for tag, value in found
    )


def spoil_bytes(data):
    """They may be a message, a text, or packed numbers."""
    try:
        return pack(spoil(fields(data)))
    except IndexError:
        if not data or data.isascii() and data.decode().isprintable():
            return chance.choice(TEXTS)
        at = chance.choice([0] + [i + 1 for i, byte in enumerate(data[:-1]) if byte < 128])
        end = next((i + 1 for i in range(at, len(data)) if data[i] < 128), len(data))
        return data[:at] + varint(chance.choice(NUMBERS)) + data[end:]


def spoil(found):
    kinds = sorted({tag for tag, _ in found})
    kind = chance.choice(kinds)
    at = chance.choice([index for index, (tag, _) in enumerate(found) if tag == kind])
    tag, value = found[at]
    changes = [
        [],
        [found[at]] * 2,
        [found[at], (chance.randrange(1, 13) << 3, chance.choice(NUMBERS))],
    ]
    changes += [[(tag, spoil_bytes(value) if tag & 7 else chance.choice(NUMBERS))]] * 9
    return found[:at] + chance.choice(changes) + found[at + 1 :]


def relay(agent):
    """A reply keeps its id, as the shell would otherwise only wait."""
    while line := agent.readline():
        os.write(1, line)
        if line.endswith(b" ready\n"):
            break
    rate = chance.choice([0.05, 0.15, 0.4])
    while head := agent.read(4):
        *envelope, (tag, body) = fields(agent.read(*struct.unpack("<I", head)))
        if tag >> 3 not in (HELLO, PONG) and chance.random() < rate:
            body = spoil_bytes(body) if body else body
        message = pack([*envelope, (tag, body)])
        sys.stdout.buffer.write(struct.pack("<I", len(message)) + message)
        sys.stdout.buffer.flush()


with subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE) as launcher:
    relay(launcher.stdout)
