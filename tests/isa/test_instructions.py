"""Each definition's syntax, encoding, disassembly, intrinsic and execution."""

import random
import struct

import pytest
from host import has_feature

import ciphersim
from ciphersim.execute.examples import check_examples
from ciphersim.execute.execution import kernel_outputs
from ciphersim.execute.harness import Case
from ciphersim.isa.instructions import load_instructions
from ciphersim.kernel.kernels import find_kernels

PRELUDE = "#include <ciphersim/intrinsics.h>\n#include <string.h>\n"


def output_of(path, data):
    return kernel_outputs(find_kernels(str(path))[0], [Case(data)])[0]


@pytest.mark.parametrize("instruction", list(load_instructions()), ids=lambda instruction: instruction.name)
def test_the_examples_through_the_intrinsic(instruction):
    assert instruction.examples or not instruction.results
    check_examples(instruction, load_instructions())


def rotate(value, count, width):
    return (value << count % width | value >> -count % width) % 2**width


@pytest.mark.parametrize(
    ("call", "meaning"),
    [
        ("cx_rolx32(13, a, b)", lambda a, b: rotate(a % 2**32, 13, 32) ^ b % 2**32),
        ("cx_rorx64(47, a, b)", lambda a, b: rotate(a, -47, 64) ^ b),
        ("cx_mulmod(a, b)", lambda a, b: (a % 2**16 or 2**16) * (b % 2**16 or 2**16) % 0x10001 % 2**16),
        ("cx_xbox(5, a, b)", lambda a, b: sum((b >> (a >> 6 * bit) % 64) % 2 << 40 + bit for bit in range(8))),
    ],
)
def test_random_operands_against_the_formula(tmp_path, call, meaning):
    source = tmp_path / "random.c"
    source.write_text(
        f"{PRELUDE}void kernel(uint64_t* out, const uint64_t* in, size_t bytes) {{\n"
        f"for (size_t at = 0; at < bytes / 8; at += 2) {{ uint64_t a = in[at], b = in[at + 1]; out[at] = {call}; }} }}"
    )
    draw = random.Random(1)
    words = [draw.choice([0, 1, 2**64 - 1, *(draw.getrandbits(64) for _ in range(5))]) for _ in range(1000)]
    results = struct.unpack("<1000Q", output_of(source, struct.pack("<1000Q", *words)))
    assert list(results[::2]) == [meaning(a, b) for a, b in zip(words[::2], words[1::2], strict=True)]


@pytest.mark.skipif(not (has_feature("aes") and has_feature("pclmulqdq")), reason="this processor has no AES-NI")
def test_the_aes_and_pclmul_definitions_equal_this_processor(assembly):
    mnemonics = ["aesenc", "aesenclast", "aesdec", "aesdeclast", "aesimc", "aeskeygenassist $0x1b,"]
    mnemonics += [f"pclmulqdq ${selector}," for selector in (0x00, 0x01, 0x10, 0x11)]
    lines = [
        f"movdqa {64 * at}(%rsi), %xmm9; movdqa {64 * at + 16}(%rsi), %xmm1\n"
        f"{mnemonic} %xmm1, %xmm9; movdqa %xmm9, {64 * at}(%rdi)\n"
        f"{mnemonic} {64 * at + 32}(%rsi), %xmm1; movdqa %xmm1, {64 * at + 16}(%rdi)"
        for at, mnemonic in enumerate(mnemonics * 6)
    ]
    kernel = assembly("\n".join(lines))
    (simulated,) = ciphersim.run(kernel, emulate=True).output_sha256
    assert [simulated] == list(ciphersim.run(kernel, backend="native").output_sha256)


def test_assembly_and_disassembly_round_trip(cli, assembly, tmp_path):
    lines = [
        "cx.sbox $9, $3, $1, %r12, %r9d, %eax",
        "cx.sboxsync $7",
        "cx.rolx $31, %r15d, %esi",
        "cx.rorx $63, %rax, %r8",
        "cx.mulmod %eax, %r10d, %ebp",
        "cx.xbox $7, %rsp, %r13, %rbx",
    ]
    cli("asm", assembly("\n".join(lines)), "-o", "kernel.o")
    listing = cli("disasm", tmp_path / "kernel.o").stdout
    assert [
        line[line.index("cx.") : line.index("#")].strip() for line in listing.splitlines() if "cx." in line
    ] == lines


@pytest.mark.parametrize(
    "line", ["cx.sbox $0, $4, $0, %r10, %eax, %eax", "cx.rolx $1, %eax, %rbx", "cx.mulmod %eax", "cx.nothing %eax"]
)
def test_a_wrong_operand_is_refused_with_its_line(assembly, line):
    with pytest.raises(ciphersim.UsageError, match=r"kernel0\.s:7:"):
        ciphersim.run(assembly(line))


LOOK_UP = "mov $table, %r10d; mov $5, %eax; cx.sbox $2, $0, $0, %r10, %eax, %eax"


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("movl $1, table+20", LOOK_UP),
        ("movb $1, table+23; cx.sboxsync $1", LOOK_UP),
        ("cx.sboxsync $2", "movl $1, table+20;" + LOOK_UP),
        ("mov $table, %edi; mov $1024, %ecx; rep stosb", LOOK_UP),
    ],
)
def test_a_stale_entry_is_reported(assembly, setup, body):
    with pytest.raises(ciphersim.KernelError, match="stale entry: entry 5"):
        ciphersim.run(assembly(body, setup))


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("movl $7, table+20; cx.sboxsync $2", "movl $1, table+24;" + LOOK_UP),
        ("", "movl $7, table+20;" + LOOK_UP.replace("$0, %r10", "$1, %r10")),
    ],
)
def test_a_synced_or_aliased_entry_is_read(assembly, setup, body):
    assert output_of(assembly(body + "; mov %al, (%rdi)", setup), b"x") == b"\x07"


def test_a_misaligned_table_is_reported(assembly):
    with pytest.raises(ciphersim.KernelError, match="not 1024-byte aligned"):
        ciphersim.run(assembly(LOOK_UP.replace("$table", "$table+64")))
