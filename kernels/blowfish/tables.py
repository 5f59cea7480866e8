"""Prints tables.h for Blowfish: the initial subkeys and S-boxes, which are the fraction of pi."""

SUBKEYS = 18
SBOX_WORDS = 4 * 256
GUARD_BITS = 64


def arccot(x: int, one: int) -> int:
    """Returns arctan(1 / x) in fixed point, by its power series."""
    total, power, n = 0, one // x, 0
    while power:
        total += (-1) ** n * (power // (2 * n + 1))
        power //= x * x
        n += 1
    return total


def pi_words(count: int) -> list[int]:
    """Returns the first 32-bit words of pi's fraction, by Machin's formula."""
    one = 1 << (32 * count + GUARD_BITS)
    pi = (16 * arccot(5, one) - 4 * arccot(239, one)) >> GUARD_BITS
    return [(pi >> (32 * at)) & 0xFFFFFFFF for at in reversed(range(count))]


def print_array(name: str, words: list[int]) -> None:
    print(f"static const uint32_t {name}[{len(words)}] = {{")
    for at in range(0, len(words), 8):
        print("   ", *(f"0x{word:08x}," for word in words[at : at + 8]))
    print("};")


def main() -> None:
    words = pi_words(SUBKEYS + SBOX_WORDS)
    print("#pragma once\n#include <stdint.h>")
    print_array("initial_subkeys", words[:SUBKEYS])
    print_array("initial_sboxes", words[SUBKEYS:])


if __name__ == "__main__":
    main()
