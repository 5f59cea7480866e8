"""Prints tables.h: the AES S-boxes and T-tables as C initialisers, derived from GF(2^8) as in FIPS 197."""

from collections.abc import Iterable, Sequence

MODULUS = 0x11B


def multiply(a: int, b: int) -> int:
    product = 0
    for bit in range(7, -1, -1):
        product = (product << 1) ^ (MODULUS if product & 0x80 else 0) ^ (a if b >> bit & 1 else 0)
    return product


def make_sbox() -> list[int]:
    """The field's inverse, then the affine map."""
    powers = [1]
    while len(powers) < 255:
        powers.append(multiply(powers[-1], 3))
    inverse = {0: 0} | {power: powers[-exponent] for exponent, power in enumerate(powers)}
    sbox = []
    for byte in range(256):
        value = 0x63
        for count in range(5):
            value ^= (inverse[byte] << count | inverse[byte] >> (8 - count)) & 0xFF
        sbox.append(value)
    return sbox


def braces(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def round_tables(sbox: Sequence[int], column: Sequence[int]) -> str:
    """For each row, what a byte there adds to its new column. `column` is the first of a circulant matrix."""
    return braces(
        braces(hex(sum(multiply(byte, column[at - row]) << (8 * at) for at in range(4))) for byte in sbox)
        for row in range(4)
    )


def main() -> None:
    sbox = make_sbox()
    inverse_sbox = [sbox.index(byte) for byte in range(256)]
    print("#pragma once")
    print("#define SBOX", braces(sbox))
    print("#define INVERSE_SBOX", braces(inverse_sbox))
    print("#define ENCRYPT_TABLES", round_tables(sbox, (2, 1, 1, 3)))
    print("#define ENCRYPT_LAST_TABLES", round_tables(sbox, (1, 0, 0, 0)))
    print("#define DECRYPT_TABLES", round_tables(inverse_sbox, (14, 9, 13, 11)))
    print("#define DECRYPT_LAST_TABLES", round_tables(inverse_sbox, (1, 0, 0, 0)))


if __name__ == "__main__":
    main()
