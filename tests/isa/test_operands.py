"""Definitions with many operands, wide registers, flags, memory and state."""

import hashlib
import json
import random
import re
import shutil
import struct
from pathlib import Path

import pytest
from places import DEFINITIONS, PROPOSALS

import ciphersim
from ciphersim.execute import examples
from ciphersim.execute.execution import kernel_outputs, run_simulated, script_for
from ciphersim.execute.harness import Case
from ciphersim.isa.encoding import automatic_slot, long_identity, overlap
from ciphersim.isa.instructions import load_instructions
from ciphersim.kernel.build_options import BuildOptions
from ciphersim.kernel.kernels import find_kernels


def outputs_of(path, *inputs):
    (kernel,) = find_kernels(str(path), BuildOptions(instructions=load_instructions([PROPOSALS])))
    return kernel_outputs(kernel, [Case(data) for data in inputs])


def listing_of(cli, path, isa=PROPOSALS):
    """The bytes and the text of each new instruction."""
    lines = [line for line in cli("disasm", path, "--isa", isa).stdout.splitlines() if "cx." in line]
    parts = (line.partition(":")[2].partition("#")[0].partition("cx.") for line in lines)
    return [(bytes.fromhex(code), f"cx.{text.strip()}") for code, _, text in parts]


def test_every_example_passes(cli):
    rows = json.loads(cli("verify", "--isa", PROPOSALS, "--format", "json").stdout)
    assert {row["instruction"] for row in rows if row["verified"] and row["examples"]} == {
        f"cx.{path.stem}" for path in PROPOSALS.glob("*.toml")
    }


@pytest.mark.parametrize("name", ["threexor", "ctbutterfly", "asconfive", "sponge"])
def test_a_published_proposal_takes_at_most_40_lines(name):
    assert len((PROPOSALS / f"{name}.toml").read_text().splitlines()) <= 40


def test_the_ascon_round_gives_the_initial_state_of_ascon_hash256(assembly):
    registers = ["%rax", "%rcx", "%r8", "%r9", "%r10"]
    lines = [f"mov {8 * at}(%rsi), {name}" for at, name in enumerate(registers)]
    lines += [f"cx.asconfive ${0xF0 - 15 * number}, {', '.join(registers)}" for number in range(12)]
    lines += [f"mov {name}, {8 * at}(%rdi)" for at, name in enumerate(registers)]
    (output,) = outputs_of(assembly("\n".join(lines)), struct.pack("<5Q", 0x80100CC0002, 0, 0, 0, 0))
    words = (0x9B1E5494E934D681, 0x4BC3A01E333751D2, 0xAE65396C6B34B81A, 0x3C7FD4A4D56A4DB3, 0x1A5C464906C5976D)
    assert struct.unpack("<5Q", output) == words  # They are in NIST SP 800-232.


def test_the_keccak_unit_computes_sha3_in_every_call(tmp_path):
    absorb = "".join(f"cx_sponge(0, {at}, in[{at}]);" for at in range(4))
    squeeze = "".join(f"out[{at}] = cx_sponge(0, {at}, 0);" for at in range(4))
    (tmp_path / "sha3.c").write_text(
        "#include <ciphersim/intrinsics.h>\nvoid kernel(uint64_t* out, const uint64_t* in) {"
        f"{absorb} cx_sponge(0, 4, 6); cx_sponge(1, 16, 1ull << 63); {squeeze} }}"
    )
    messages = [bytes(range(32)), bytes(32)]
    assert outputs_of(tmp_path / "sha3.c", *messages) == [hashlib.sha3_256(message).digest() for message in messages]


@pytest.mark.parametrize("cc", [None, "gcc"])
def test_intrinsics_for_memory_and_flags(tmp_path, cc):
    (tmp_path / "k.c").write_text(
        "#include <ciphersim/intrinsics.h>\n"
        '__attribute__((target("avx2"))) void kernel(cx_vector256* out, const cx_vector256* in) {\n'
        "  static const cx_vector256 ones = {-1, -1, -1, -1};\n"
        "  const cx_vector256 inverse = cx_threexor_256_mem(&ones, in[0], (cx_vector256){0});\n"
        "  cx_carrying64_results step = {.carry = 1};\n"
        "  for (int at = 0; at < 4; ++at) {\n"
        "    step = cx_carrying64_mem_all((const uint64_t*)(in + 1) + at, inverse[at], step.carry);\n"
        "    out[0][at] = step.sum;\n"
        "  }\n"
        "  out[1][0] = step.carry;\n}"
    )
    options = BuildOptions(instructions=load_instructions([PROPOSALS]), cc=cc and Path(shutil.which(cc)))
    a, b = 3**150, 5**110
    data = a.to_bytes(32, "little") + b.to_bytes(32, "little")
    (output,) = kernel_outputs(find_kernels(str(tmp_path / "k.c"), options)[0], [Case(data)])
    assert int.from_bytes(output, "little") == b - a + 2**256


def test_a_call_starts_with_the_state_that_set_up_left(assembly):
    setup = "mov $100, %eax; cx.tally %rax"
    kernel = assembly("mov $5, %eax; cx.tally %rax; cx.tallied %rax; mov %rax, (%rdi)", setup)
    expected = struct.pack("<Q", 105)
    assert outputs_of(kernel, bytes(8), bytes(8)) == [expected] * 2
    assert ciphersim.run(kernel, isa=PROPOSALS, bytes=8).output_sha256[0] == hashlib.sha256(expected).hexdigest()


def test_flags_that_an_instruction_does_not_name_keep_their_values(assembly):
    body = "mov $0x7f, %al; add $1, %al; cx.twochains; setc (%rdi); seto 1(%rdi); sets 2(%rdi); setz 3(%rdi)"
    assert outputs_of(assembly(body), bytes(4)) == [bytes([1, 0, 1, 0])]


WIDE = """
.pushsection .rodata; pattern: .fill 8, 8, 0x0f; .popsection
vmovdqu64 (%rsi), %zmm17; vmovdqu64 64(%rsi), %zmm3; vmovdqa64 %zmm17, %zmm4; mov $16, %ecx
cx.threexor 64(%rsi,%rcx,4), %zmm17, %zmm3, %zmm31; vmovdqu64 %zmm31, (%rdi)
cx.threexor pattern(%rip), %ymm17, %ymm3, %ymm4; mov $1, %eax; cx.putline %zmm4, %rdi, %eax
cx.threexor pattern-16(%rcx), %xmm17, %xmm17, %xmm3; vmovdqu64 %zmm3, 128(%rdi)
"""


@pytest.mark.parametrize("emulate", [False, True])
def test_wide_registers_and_memory_operands(assembly, emulate):
    data = random.Random(1).randbytes(192)
    a, b, c = (int.from_bytes(data[at : at + 64], "little") for at in (0, 64, 128))
    pattern = sum(15 << at for at in range(0, 256, 64))
    values = (a ^ b ^ c, (a ^ b ^ pattern) % 2**256, pattern % 2**128)
    expected = b"".join(value.to_bytes(64, "little") for value in values)
    loaded = f".pushsection .rodata; data: .byte {', '.join(map(str, data))}; .popsection; mov $data, %esi"
    rows = ciphersim.run(assembly(loaded + WIDE), isa=PROPOSALS, bytes=192, machine="icelake", emulate=emulate)
    assert rows.output_sha256[0] == hashlib.sha256(expected).hexdigest()


def test_assembly_and_disassembly_round_trip(cli, assembly):
    lengths = {
        "cx.threexor %xmm0, %xmm15, %xmm16, %xmm31": 7,
        "cx.threexor (%rsp), %ymm1, %ymm2, %ymm3": 8,
        "cx.threexor -128(%r13,%r12,8), %zmm1, %zmm2, %zmm30": 9,
        "cx.threexor 128(,%rax), %zmm1, %zmm2, %zmm3": 12,
        "cx.ctbutterfly 4096, %ymm1, %ymm2": 12,
        "cx.ctbutterfly -2147483648(%rip), %ymm1, %ymm2": 12,
        "cx.eight $4294967295, %r15, %esp, %rax, %xmm31, %ymm16, %k7, %zmm9, %r8": 14,
        "cx.carrying %r8d, %eax": 6,
        "cx.carrying 8(%rdi), %r9": 8,
        "cx.sponge $1, $24, %rbx": 6,
        "cx.twochains": 6,
    }
    assert {text: len(code) for code, text in listing_of(cli, assembly("\n".join(lengths)))} == lengths


def test_intel_syntax(cli, assembly):
    lines = ["rax, qword ptr [rbx + 4*rcx - 8]", "eax, [rcx*2 + rbx + 3*4]", "rax, QWORD PTR -16[rsp]", "r8, r9"]
    source = assembly("\n".join([".intel_syntax noprefix", *(f"cx.carrying {line}" for line in lines), ".att_syntax"]))
    assert [text.removeprefix("cx.carrying ") for _, text in listing_of(cli, source)] == [
        "-8(%rbx,%rcx,4), %rax",
        "12(%rbx,%rcx,2), %eax",
        "-16(%rsp), %rax",
        "%r9, %r8",
    ]


def test_wrong_operands_are_refused(assembly):
    messages = {
        "cx.threexor %xmm0, %ymm1, %ymm2, %ymm3": "must have one width",
        "cx.threexor %xmm0, (%rax), %xmm2, %xmm3": "b must be an XMM, YMM or ZMM register",
        "cx.ctbutterfly %zmm0, %ymm1, %ymm2": "zeta must be a YMM register or memory",
        "cx.carrying $1, %eax": "a must be a 32- or 64-bit register or memory",
        "cx.carrying %fs:8, %eax": "without a segment",
        "cx.carrying (%eax), %eax": "must be 64-bit registers",
        "cx.carrying (%rax,%rbx,3), %eax": "a scale is 1, 2, 4 or 8",
        "cx.carrying 0x80000000(%rax), %eax": "past the limit of 32 bits",
        "cx.eight $0x100000000, %rax": "from 0 to 4294967295",
    }
    for lines in (list(messages)[at : at + 3] for at in range(0, len(messages), 3)):  # Only so many errors are shown.
        with pytest.raises(ciphersim.UsageError, match="(?s)" + ".*".join(map(messages.get, lines))):
            ciphersim.run(assembly("\n".join(lines)), isa=PROPOSALS)


def test_a_high_register_takes_the_long_form(cli, assembly):
    (low, _), (high, text) = listing_of(cli, assembly("cx.blend %xmm1, %xmm15; cx.blend %xmm1, %xmm16"), DEFINITIONS)
    assert (low[0], len(low), high[0], text) == (0xC4, 6, 0xD6, "cx.blend %xmm1, %xmm16")


def test_long_encodings_are_the_same_in_every_release():
    assert long_identity("cx.grp") == 0x638DA


def test_definitions_whose_short_forms_clash_take_long_ones(cli, assembly, tmp_path):
    slots = [automatic_slot(f"cx.n{number}", 8) for number in range(145)]
    pair = next((a, b) for b in range(145) for a in range(b) if overlap(slots[a], slots[b], 8))
    for number in pair:
        text = (DEFINITIONS / "sumrow.toml").read_text().replace("bits = 3", "bits = 8")
        (tmp_path / f"{number}.toml").write_text(text.replace("sumrow", f"n{number}"))
    lines = [f"cx.n{number} $1, %rsi, %xmm2" for number in pair]
    listing = listing_of(cli, assembly("\n".join(lines)), tmp_path)
    assert [(code[0], text) for code, text in listing] == [(0xD6, line) for line in lines]


@pytest.mark.parametrize(
    ("line", "machine", "feature"),
    [
        ("cx.threexor %zmm0, %zmm1, %zmm2, %zmm3", "skylake", "avx512f"),
        ("cx.threexor %xmm0, %xmm1, %xmm2, %xmm16", "zen3", "avx512f"),
        ("cx.ctbutterfly %ymm0, %ymm1, %ymm2", "westmere", "avx"),
    ],
)
def test_a_machine_without_the_registers_refuses(assembly, line, machine, feature):
    with pytest.raises(ciphersim.UsageError, match=f"{line}.*{feature} is not among"):
        ciphersim.run(assembly(line), isa=PROPOSALS, machine=machine, bytes=8)


@pytest.mark.parametrize("name", ["eight", "getline"])
def test_examples_need_no_avx512_of_the_host(monkeypatch, name):
    def emulated(kernel, cases, **switches):
        ran.append(name)
        return run_simulated(kernel, *script_for(kernel, cases, simulated=True), emulate=True, **switches).outputs

    ran, instructions = [], load_instructions([PROPOSALS])
    monkeypatch.setattr(examples, "kernel_outputs", emulated)
    (item,) = (item for item in instructions if item.name == name)
    twice = item.model_copy(update={"examples": item.examples * 2})  # The cache has not seen these pass.
    examples.check_examples(twice, instructions)
    assert ran


LARGEST = """mnemonic = "cx.largest"
summary = "The largest state register, and scratch space for the guard to watch"
class = "arith"
semantics = "static volatile int copy; copy = op->all.u8[0]; op->all.u64[63] += copy; op->odd.u8[8] = 255;"
timing = { latency = 1 }
examples = [{ inputs = { all = 3 }, results = { all = "%#x", odd = "0x70000000000000000" } }]

# name = "a comment"
[[operands]]
name = "odd"
kind = "state"
bits = 67
access = "write"

[[operands]]
name = "all"
kind = "state"
bits = 4096
access = "modify"
""" % (3 << 4032 | 3)


def test_the_largest_state_in_a_file_saved_on_windows(cli, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(LARGEST, encoding="utf-8-sig", newline="\r\n")
    assert json.loads(cli("verify", "--isa", path, "--format", "json").stdout)[0]["verified"]
    path.write_text(LARGEST.replace("4096", "4097"), encoding="utf-8-sig", newline="\r\n")
    with pytest.raises(ciphersim.UsageError, match=r"mine\.toml:16: operands: 4097 is past the limit of 4096"):
        load_instructions([path])


def added(count, fields):
    return "".join(f'{{ name = "more{at}", {fields} }},\n' for at in range(count)) + "]\nsemantics"


END = "]\nsemantics"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("eight", END, added(2, 'kind = "xmm"'), r":15: operands: 10 is past the limit of 8 encoded registers"),
        ("eight", "bits = 32", "bits = 33", ":6: operands: 33 is past the limit of 32 immediate bits"),
        ("eight", '"ymm"', '"ymm", or_memory = true', ":8: operands: 67 is past the limit of 41 bits beside"),
        ("sponge", "bits = 1600", "bits = 4097", ":9: operands: 4097 is past the limit of 4096 bits"),
        ("sponge", END, added(21, 'kind = "state", bits = 1'), ":30: operands: 25 is past the limit of 24 operands"),
        ("sponge", END, added(4, 'kind = "state", bits = 4096'), ":13: .* past the limit of 16384 bits"),
        ("putline", "bytes = 64", "bytes = 128", ":6: memory: 128 is past the limit of 64 bytes"),
        ("putline", '"zmm"', '"zmm", or_memory = true', ":6: .* past the limit of 1 access of memory"),
        (
            "tally",
            "bits = 40",
            "bits = 64",
            r":5: the state register total has 64 bits here, but 40 at .*tallied\.toml:5",
        ),
        ("append", '"word"', '"stored"', ": op->stored has a meaning of its own"),
        ("carrying", '"cf"', '"df"', ".*one of cf, pf, zf, sf, of"),
        ("carrying", '"gpr", access', '"vector", access', ".*both `gpr` and `vector`"),
        ("carrying", '"gpr", access', '"gpr64", access', ".*no register would give the width of a"),
        ("carrying", '"modify" },\n    {', '"modify", or_memory = true },\n    {', ".*only read"),
        ("ctbutterfly", '"ymm", or', '"xmm", or', ".*all of one kind"),
        ("ctbutterfly", "cx.ctbutterfly", "vpmullw", ".*start a new one with cx"),
    ],
)
def test_a_mistake_names_its_file_and_a_limit_its_line(tmp_path, file, old, new, message):
    shutil.copy(PROPOSALS / "tallied.toml", tmp_path)
    text = (PROPOSALS / f"{file}.toml").read_text()
    assert old in text
    (tmp_path / f"{file}.toml").write_text(text.replace(old, new))
    with pytest.raises(ciphersim.UsageError, match=rf"{file}\.toml{message}"):
        load_instructions([tmp_path])


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("-200", "-201", 1, "example 1 wants a[2] = 0xff37 (-201), but the semantics give 0xff38 (-200)"),
        ("a = [100]", "a = [65536]", 2, "a[0] = 65536 does not fit a lane of 16 bits"),
        ("a = [100]", f"a = {[0] * 17}", 2, "a has 17 lanes, but 256 bits hold 16 of 16 bits"),
    ],
)
def test_a_wrong_list_of_lanes(cli, tmp_path, old, new, status, message):
    (tmp_path / "mine.toml").write_text((PROPOSALS / "ctbutterfly.toml").read_text().replace(old, new))
    assert message in cli("verify", "--isa", "mine.toml", status=status).stderr


def test_an_operand_may_be_called_stored_or_lane_where_those_mean_nothing(cli, tmp_path):
    text = (DEFINITIONS / "sumrow.toml").read_text()
    (tmp_path / "mine.toml").write_text(re.sub(r"\brow\b", "lane", re.sub(r"\bsum\b", "stored", text)))
    assert json.loads(cli("verify", "--isa", "mine.toml", "--format", "json").stdout)[0]["verified"]
