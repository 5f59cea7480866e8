"""Prints tables.h: Twofish's fixed tables as C initialisers, derived as in section 4 of its specification."""

from collections.abc import Iterable, Sequence

# The 4-bit boxes t0 to t3 of q0 and of q1, one hexadecimal digit an entry.
NIBBLE_BOXES = (
    ("817D6F320B59ECA4", "ECB81235F4A6709D", "BA5E6D90C8F32471", "D7F4126E9B3085CA"),
    ("28BDF76E31940AC5", "1E2B4C376DA5F908", "4C75169A0ED82B3F", "B951C3DE647F208A"),
)
MDS = ((0x01, 0xEF, 0x5B, 0x5B), (0x5B, 0xEF, 0xEF, 0x01), (0xEF, 0x5B, 0x01, 0xEF), (0xEF, 0x01, 0xEF, 0x5B))
MDS_MODULUS = 0x169
LAST_Q = (1, 0, 1, 0)  # the permutation that each byte passes last in h
RS_GENERATOR = (0x01, 0xA4, 0x02, 0xA4)  # its coefficients below x^4, lowest first
RS_MODULUS = 0x14D


def permute(byte: int, boxes: Sequence[str]) -> int:
    a, b = divmod(byte, 16)
    for box_a, box_b in (boxes[:2], boxes[2:]):
        a, b = int(box_a[a ^ b], 16), int(box_b[(a ^ b >> 1 ^ b << 3 ^ a << 3) & 15], 16)
    return 16 * b + a


def multiply(a: int, b: int, modulus: int) -> int:
    product = 0
    for bit in range(7, -1, -1):
        product = (product << 1) ^ (modulus if product & 0x80 else 0) ^ (a if b >> bit & 1 else 0)
    return product


def braces(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def multiples(column: Sequence[int], factors: Iterable[int], modulus: int) -> str:
    """Each factor times the column, as a little-endian word."""
    return braces(
        hex(sum(multiply(factor, entry, modulus) << (8 * row) for row, entry in enumerate(column)))
        for factor in factors
    )


def main() -> None:
    q = [[permute(byte, boxes) for byte in range(256)] for boxes in NIBBLE_BOXES]
    columns = (multiples([row[at] for row in MDS], q[LAST_Q[at]], MDS_MODULUS) for at in range(4))
    print("#pragma once")
    print("#define Q_PERMUTATIONS", braces(map(braces, q)))
    print("#define MDS_OF_LAST_Q", braces(columns))
    print("#define RS_MULTIPLES", multiples(RS_GENERATOR, range(256), RS_MODULUS))


if __name__ == "__main__":
    main()
