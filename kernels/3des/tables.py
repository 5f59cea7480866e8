"""Prints tables.h: the constants of FIPS 46-3, and the look-up tables and XBOX maps derived from them.

A bit selection lists, from the result's most significant bit down, which bit of the source goes there.
As in the standard, bit 1 is the source's most significant.
"""

from collections.abc import Iterable, Sequence

IP = [first - 8 * column for first in (58, 60, 62, 64, 57, 59, 61, 63) for column in range(8)]
IP_INVERSE = [IP.index(bit) + 1 for bit in range(1, 65)]
# fmt: off
P = [16, 7, 20, 21, 29, 12, 28, 17, 1, 15, 23, 26, 5, 18, 31, 10,
     2, 8, 24, 14, 32, 27, 3, 9, 19, 13, 30, 6, 22, 11, 4, 25]
PC1 = [57, 49, 41, 33, 25, 17, 9, 1, 58, 50, 42, 34, 26, 18, 10, 2, 59, 51, 43, 35, 27, 19, 11, 3, 60, 52, 44, 36,
       63, 55, 47, 39, 31, 23, 15, 7, 62, 54, 46, 38, 30, 22, 14, 6, 61, 53, 45, 37, 29, 21, 13, 5, 28, 20, 12, 4]
PC2 = [14, 17, 11, 24, 1, 5, 3, 28, 15, 6, 21, 10, 23, 19, 12, 4, 26, 8, 16, 7, 27, 20, 13, 2,
       41, 52, 31, 37, 47, 55, 30, 40, 51, 45, 33, 48, 44, 49, 39, 56, 34, 53, 46, 42, 50, 36, 29, 32]
# fmt: on
KEY_SHIFTS = [1, 1, 2, 2, 2, 2, 2, 2, 1, 2, 2, 2, 2, 2, 2, 1]
# S1 to S8: four rows each, one hexadecimal digit an entry.
S_ROWS = [
    "e4d12fb83a6c5907 0f74e2d1a6cb9538 41e8d62bfc973a50 fc8249175b3ea06d",
    "f18e6b34972dc05a 3d47f28ec01a69b5 0e7ba4d158c6932f d8a13f42b67c05e9",
    "a09e63f51dc7b428 d709346a285ecbf1 d6498f30b12c5ae7 1ad069874fe3b52c",
    "7de3069a1285bc4f d8b56f03472c1ae9 a690cb7df13e5284 3f06a1d8945bc72e",
    "2c417ab6853fd0e9 eb2c47d150fa3986 421bad78f9c5630e b8c71e2d6f09a453",
    "c1af92680d34e75b af427c9561de0b38 9ef528c3704a1db6 432c95fabe17608d",
    "4b2ef08d3c975a61 d0b7491ae35c2f86 14bdc37eaf680592 6bd814a7950fe23c",
    "d2846fb1a93e50c7 1fd8a374c56b0e92 7b419ce206adf358 21e74a8dfc90356b",
]
S = [[int(digit, 16) for digit in rows.replace(" ", "")] for rows in S_ROWS]

# The box, counted from 0, that each byte of a spread half feeds. cipher.S defines "turned" and "spread".
BOX_OF_BYTE = [7, 5, 3, 1, 6, 4, 2, 0]
# The selections that turn both halves of a block, and that reverse its bytes.
TURN = [half + bit % 32 + 1 for half in (0, 32) for bit in range(1, 33)]
LITTLE_ENDIAN = [8 * byte + bit for byte in reversed(range(8)) for bit in range(1, 9)]


def select(value: int, width: int, selection: Sequence[int]) -> int:
    result = 0
    for bit in selection:
        result = result << 1 | value >> (width - bit) & 1
    return result


def rotate_left(word: int, count: int) -> int:
    return (word << count | word >> (32 - count)) & 0xFFFFFFFF


def spread(turned: int) -> int:
    return (rotate_left(turned, 28) << 32 | turned) & 0x3F3F3F3F3F3F3F3F


def substitute(box: int, six_bits: int) -> int:
    """What one box adds to the cipher function f, turned."""
    entry = S[box][select(six_bits, 6, [1, 6, 2, 3, 4, 5])]
    return rotate_left(select(entry << (28 - 4 * box), 32, P), 1)


def spread_subkey(halves: int) -> int:
    """PC-2 of the 56 bits C D, each box's six bits in that box's byte."""
    subkey = select(halves, 56, PC2)
    return sum((subkey >> (42 - 6 * box) & 63) << 8 * byte for byte, box in enumerate(BOX_OF_BYTE))


def xbox_maps(selection: Sequence[int]) -> list[int]:
    """The maps of a 64-bit selection, the least significant byte's first."""
    sources = [64 - bit for bit in reversed(selection)]
    return [sum(sources[8 * byte + bit] << 6 * bit for bit in range(8)) for byte in range(8)]


def print_c(element: str, name: str, values: Iterable[int]) -> None:
    print(f"static const {element} {name}[] = {{{', '.join(map(hex, values))}}};")


def print_assembly(directive: str, name: str, alignment: int, values: Iterable[int]) -> None:
    print(f".balign {alignment}\n{name}:\n{directive} {', '.join(map(hex, values))}")


def print_cipher_tables() -> None:
    print(".pushsection .rodata\n#if CS_SBOX")
    turned_boxes = (substitute(box, index & 63) for box in BOX_OF_BYTE for index in range(256))
    print_assembly(".long", "turned_boxes", 1024, turned_boxes)
    print("#else")
    spread_boxes = (spread(substitute(box, index)) for box in BOX_OF_BYTE for index in range(64))
    print_assembly(".quad", "spread_boxes", 64, spread_boxes)
    print("#endif\n#if CS_XBOX")
    initial = [LITTLE_ENDIAN[IP[bit - 1] - 1] for bit in TURN]
    print_assembly(".quad", "initial_maps", 64, xbox_maps(initial))
    print_assembly(".quad", "final_maps", 64, xbox_maps([initial.index(bit) + 1 for bit in range(1, 65)]))
    print("#else")
    print_assembly(".quad", "initial_column", 64, (select(byte << 56, 64, IP) for byte in range(256)))
    final_column = (select(select(byte << 32, 64, IP_INVERSE), 64, LITTLE_ENDIAN) for byte in range(256))
    print_assembly(".quad", "final_column", 64, final_column)
    print("#endif\n.popsection")


def print_c_tables() -> None:
    print("#include <stdint.h>")
    standard = {"ip": IP, "ip_inverse": IP_INVERSE, "p": P, "pc1": PC1, "pc2": PC2, "key_shifts": KEY_SHIFTS}
    for name, values in standard.items():
        print_c("uint8_t", f"des_{name}", values)
    print_c("uint8_t", "des_s", (entry for box in S for entry in box))
    by_nibble = (select(nibble << 4 * place, 64, PC1) for place in range(16) for nibble in range(16))
    print_c("uint64_t", "pc1_by_nibble", by_nibble)
    by_septet = (spread_subkey(septet << 7 * place) for place in range(8) for septet in range(128))
    print_c("uint64_t", "pc2_by_septet", by_septet)


if __name__ == "__main__":
    print("#pragma once\n#ifdef __ASSEMBLER__")
    print_cipher_tables()
    print("#else")
    print_c_tables()
    print("#endif")
