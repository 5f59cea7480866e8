"""Prints tables.h: the MARS S-box, derived from SHA-1, as C initialisers."""

import hashlib
import struct

ENTRIES = 512
HALF = ENTRIES // 2
MASK = 0xFFFFFFFF
SEED = (0xB7E15162, 0x243F6A88, 0x02917D59)  # the fractions of e and pi, and the designers' chosen constant


def sbox() -> list[int]:
    """Hashes a counter, then triples each entry that shares two bytes with a later one of its half."""
    words: list[int] = []
    while len(words) < ENTRIES:
        words += struct.unpack("<5I", hashlib.sha1(struct.pack("<4I", len(words), *SEED)).digest())
    del words[ENTRIES:]
    for at, word in enumerate(words):
        later = words[at + 1 : (at // HALF + 1) * HALF]
        if any((word ^ other).to_bytes(4, "little").count(0) >= 2 for other in later):
            words[at] = 3 * word & MASK
    return words


def initialiser(name: str, words: list[int]) -> str:
    return f"#define {name} {{{', '.join(f'{word:#010x}' for word in words)}}}"


def main() -> None:
    words = sbox()
    print("#pragma once")
    print(initialiser("MARS_SBOX", words))
    print(initialiser("MARS_SBOX_RIGHT_5", [(word >> 5 | word << 27) & MASK for word in words]))


if __name__ == "__main__":
    main()
