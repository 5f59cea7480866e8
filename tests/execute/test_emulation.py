"""AVX-512 and its kin give the same outputs and cycles on the host and through portable semantics."""

import hashlib
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.poly1305 import Poly1305
from host import has_feature

import ciphersim
from ciphersim.backends.builtin.lowering import lower
from ciphersim.execute.execution import run_natively, run_simulated
from ciphersim.execute.request import make_request
from ciphersim.sweeps.plan import plan_rows
from ciphersim.toolchain.images import kernel_image

pytestmark = pytest.mark.skipif(not has_feature("avx2"), reason="this processor has no AVX2")
PROGRAMS = Path(__file__).with_name("programs")
AFTER_SKYLAKE_X = [
    "avx512ifma",
    "avx512vbmi",
    "avx512_vbmi2",
    "avx512_vpopcntdq",
    "gfni",
    "vaes",
    "vpclmulqdq",
    "sha_ni",
]
# These are the engine's switches for this computer, for one with none of the features, and for one with a part.
HOSTS = [{}, {"emulate": True}, {"hidden_host_features": AFTER_SKYLAKE_X}]
PART = 2048


def execute_on(hosts, kernel, machine="icelake", **options):
    """Yields the output on each host, and all that the engine says of the measured call."""
    (planned,) = plan_rows(make_request([kernel], machine=machine, **options))
    workload, machine = planned.measurement.workload, planned.measurement.machine
    script, lowered = workload.script(simulated=True), [lower(machine)]
    for switches in hosts:
        outcome = run_simulated(workload.kernel, script, 10**8, lowered, machine.isa, **switches)
        yield outcome.outputs[0], outcome.answer["measured"][0]


def execute(kernel, switches, **options):
    return next(execute_on([switches], kernel, **options))


def on_every_host(kernel, **options):
    first, *others = execute_on(HOSTS, kernel, **options)
    assert others == [first] * 2
    return first


def digest(data):
    return hashlib.sha256(data).hexdigest()


def test_registers_faults_and_saved_state_behave_as_on_hardware():
    output, _ = on_every_host(PROGRAMS / "vector_state.c", bytes=8)
    assert struct.unpack("<2I", output) == (0, 1)


@pytest.mark.skipif(not all(map(has_feature, ["avx512bw", "gfni", "sha_ni"])), reason="needs AVX-512, GFNI and SHA")
def test_hardware_passes_the_same_checks():
    (planned,) = plan_rows(make_request([PROGRAMS / "vector_state.c"], bytes=8))
    workload = planned.measurement.workload
    outcome = run_natively(kernel_image(workload.kernel), workload.script(simulated=False), 10**8)
    assert struct.unpack("<2I", outcome.outputs[0]) == (0, 1)


def ciphers(message):
    text = message[:1801]
    stream = Cipher(algorithms.ChaCha20(text[:32], b"\1" + bytes(15)), None).encryptor().update(text)
    sealed = AESGCM(text[:16]).encrypt(text[16:28], text, text[28:49])
    return [stream + stream[:200], Poly1305.generate_tag(text[:32], text), sealed]


def hashes(text):
    sha1 = struct.pack("<5I", 0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0)
    sha256 = struct.pack("<8I", *(int(prime**0.5 % 1 * 2**32) for prime in (2, 3, 5, 7, 11, 13, 17, 19)))
    padded = (text + b"\x80").ljust(248, b"\0") + struct.pack(">Q", 8 * len(text))
    words = struct.unpack(">13I", hashlib.sha1(text).digest() + hashlib.sha256(text).digest())
    return padded + sha1 + sha256, struct.pack("<13I", *words)


def powers(source):
    operands, results = [], []
    for _ in range(2):
        base, exponent, modulus = source.getrandbits(1023), source.getrandbits(1024), source.getrandbits(1024)
        modulus |= 1 << 1023 | 1
        operands += [base, exponent, modulus, pow(2, 2048, modulus), pow(-modulus, -1, 2**64)]
        results.append(pow(base, exponent, modulus))
    return [b"".join(number.to_bytes(128, "little") for number in numbers) for numbers in (operands, results)]


def strings(source):
    text, found = bytes(source.choices(range(1, 256), k=700)), []
    for length in range(1, 700, 53):
        own = text[-length:]
        found += [length, own.rindex(own[0]), own.index(own[-1]), own.index(own[length // 2])]
        found += [own > text[:length], own > text]
    return text, struct.pack(f"<{len(found)}I", *found)


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """Gives the options that run libraries.c, and the parts of its right output."""
    source = random.Random(0)
    message = source.randbytes(3 * PART)
    inputs, outputs = zip(hashes(message[:200]), powers(source), strings(source), strict=True)
    path = tmp_path_factory.mktemp("libraries") / "message"
    path.write_bytes((message + b"".join(part.ljust(PART, b"\0") for part in inputs))[:-8] + b"prepared")
    return {"input": path, "link": ["libcrypto.a", "libIPSec_MB.a"]}, [*ciphers(message), *outputs]


def test_libraries_give_known_outputs_in_the_same_cycles(libraries):
    options, expected = libraries
    output, call = on_every_host(PROGRAMS / "libraries.c", **options)
    assert [output[at : at + PART] for at in range(0, len(output), PART)] == [p.ljust(PART, b"\0") for p in expected]
    wanted = {"vprold", "vpmadd52luq", "vaesenc", "vpclmulqdq", "sha1rnds4", "sha256rnds2", "vptestnmb", "kmovd"}
    assert wanted <= call["mnemonics"].keys()


def test_emulate_gives_the_host_none_of_these_instructions(libraries, tmp_path):
    def newer_instructions(**switches):
        execute(PROGRAMS / "libraries.c", switches | {"translated_code": tmp_path / "code"}, **libraries[0])
        command = ["objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "--insn-width=15", tmp_path / "code"]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert "vzeroupper" in listing
        assert "(bad)" not in listing
        return re.findall(r":\t62 .*|%k\d|\tv?gf2p8|\tsha|\tv(?:aes|pclmul).*ymm|\txsave|\txrstor", listing)

    assert newer_instructions(emulate=True) == []
    assert newer_instructions() or not has_feature("avx512bw")


@pytest.mark.skipif(not (has_feature("aes") and has_feature("pclmulqdq")), reason="this processor has no AES-NI")
def test_the_host_executes_aes_ni_only_in_place_of_the_shipped_semantics(tmp_path):
    def run(switches, **options):
        _, call = execute("aes-gcm/aesni", switches | {"translated_code": tmp_path / "code"}, **options)
        command = ["objdump", "-D", "-b", "binary", "-m", "i386:x86-64", tmp_path / "code"]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return set(re.findall(r"\t(aesenc |pclmul)", listing)), call["machines"][0]["cycles"]

    on_host, cycles = run({})
    assert on_host == {"aesenc ", "pclmul"}
    assert run({"emulate": True}) == (set(), cycles)
    assert run({"hidden_host_features": ["aes"]}) == ({"pclmul"}, cycles)


def test_your_definition_of_a_stock_instruction_runs_even_if_the_host_has_it(assembly, tmp_path):
    definition = tmp_path / "pmaxub.toml"
    definition.write_text(
        'format = 1\nmnemonic = "pmaxub"\nsummary = "A copy"\nsemantics = "op->dest = op->source;"\n'
        'operands = [{ name = "source", kind = "xmm" }, { name = "dest", kind = "xmm", access = "modify" }]\n'
        'class = "logical"\ntiming = { latency = 1 }\n'
    )
    kernels = (f"pcmpeqb %xmm0, %xmm0; {name} (%rsi), %xmm0; movdqa %xmm0, (%rdi)" for name in ("pmaxub", "movdqa"))
    redefined, copied = (ciphersim.run(assembly(code), isa=definition).output_sha256[0] for code in kernels)
    assert redefined == copied


@pytest.mark.parametrize("flags", ["-march=icelake-server -mprefer-vector-width=512", "-march=znver4"])
def test_compiled_code_gives_what_it_gives_without_avx512(flags):
    output, call = on_every_host(PROGRAMS / "compiled.c", cflags=f"-O3 {flags}", bytes=4000)
    assert digest(output) == ciphersim.run(PROGRAMS / "compiled.c", bytes=4000).output_sha256[0]
    assert {"vpternlogd", "vprold", "vpopcntd"} <= call["mnemonics"].keys()


GATHER_AND_SCATTER = """vpmovzxbd (%rsi), %zmm20; mov $0x7ffe, %eax; kmovw %eax, %k1; kmovw %k1, %k2
    vpgatherdd 8(%rsi,%zmm20,4), %zmm3{%k1}; vpscatterdd %zmm3, (%rdi,%zmm20,2){%k2}
    kmovw %eax, %k1; vmovdqu32 %zmm3, 512(%rdi){%k1}"""


@pytest.mark.parametrize("switches", HOSTS[:2], ids=["host", "emulated"])
def test_the_trace_has_the_lanes_that_a_mask_selects(assembly, tmp_path, switches):
    (tmp_path / "message").write_bytes(message := random.Random(0).randbytes(1024))
    execute(assembly(GATHER_AND_SCATTER), switches | {"access_log": tmp_path / "log"}, input=tmp_path / "message")
    accesses = [entry[1:] for entry in struct.iter_unpack("<3I", (tmp_path / "log").read_bytes()) if entry[2]]
    (source, _), *lanes, (masked, masked_bytes), (stack, _) = accesses
    assert lanes[:16] == [(stack, 4), *((source + 8 + 4 * index, 4) for index in message[1:15]), (stack, 4)]
    assert lanes[17:31] == [(masked - 512 + 2 * index, 4) for index in message[1:15]]
    assert (lanes[16], lanes[31:], masked_bytes) == ((stack - 136, 4), [(stack - 136, 4)], 64)


def test_explain_sees_high_registers_and_masks(loop):
    kernel = loop("vpaddd (%rsi), %zmm17, %zmm17; kmovq %r11, %k1; vpxord %zmm18, %zmm18, %zmm18")
    hosts = [switches | {"log_values": True} for switches in HOSTS[:2]]
    (_, host), (_, emulated) = execute_on(hosts, kernel, machine="4w", bytes=64)
    assert host == emulated
    assert [value["repeats"] for value in host["values"] if value["executions"] == 64] == [0, 0, 63, 0]
    explained = ciphersim.explain(kernel, bytes=64, emulate=True)
    assert explained["cycles"] == host["machines"][0]["cycles"]


def test_proposed_and_redefined_instructions_work_beside_zmm_registers(assembly):
    body = """vpternlogd $255, %zmm1, %zmm1, %zmm1; vmovdqa64 %zmm1, %zmm2; vmovdqa64 %zmm1, %zmm21
        vpxor %xmm0, %xmm0, %xmm0; cx.blend %xmm0, %xmm1; pclmulqdq $0, %xmm0, %xmm2
        vmovdqu64 %zmm1, (%rdi); vmovdqu64 %zmm2, 64(%rdi); vmovdqu64 %zmm21, 128(%rdi)"""
    output, _ = on_every_host(assembly(body), isa=Path(__file__).parents[1] / "isa" / "definitions", bytes=192)
    assert output == b"\xff" * 16 + bytes(64) + b"\xff" * 112


def test_code_that_was_translated_before_any_avx512_clears_upper_parts(assembly):
    """libc uses no AVX on 4w, so the first calls of the two routines come before any wider instruction."""
    body = """call 1f; call 2f; mov $1f, %eax; call *%rax; jmp 3f
        1: vpor %xmm1, %xmm1, %xmm1; ret
        2: vpor %ymm2, %ymm2, %ymm2; ret
        3: vpternlogd $255, %zmm1, %zmm1, %zmm1; vmovdqa64 %zmm1, %zmm2; call *%rax; call 2b
        vmovdqu64 %zmm1, (%rdi); vmovdqu64 %zmm2, 64(%rdi)"""
    output, _ = on_every_host(assembly(body), machine="4w", bytes=128, cold=True)
    assert output == b"\xff" * 16 + bytes(48) + b"\xff" * 32 + bytes(32)


def test_the_sha_extensions_need_no_avx_of_the_host(assembly):
    kernel = assembly("movdqa (%rsi), %xmm0; movdqa 16(%rsi), %xmm9; sha256rnds2 32(%rsi), %xmm9; movdqa %xmm9, (%rdi)")
    hosts = [{}, {"hidden_host_features": ["avx", "sha_ni"]}]
    own, old = execute_on(hosts, kernel, machine="4w", bytes=48)
    assert own == old
    assert any(old[0])


def test_a_sweep_with_a_companion_gives_the_same_rows(loop):
    kernel = loop("vprold $1, %zmm1, %zmm1; vpmadd52luq (%rsi), %zmm1, %zmm30; vmovdqu64 %zmm30, (%rdi)")
    options = {"vary": {"bytes": [64, 128]}, "with_": kernel}
    assert ciphersim.sweep(kernel, emulate=True, **options).equals(ciphersim.sweep(kernel, **options))


def test_xsave_moves_only_what_the_machine_has(assembly):
    setup = "vpcmpeqd %ymm1, %ymm1, %ymm1; mov $-1, %eax; mov %eax, %edx; movb $7, table+832; xsave table"
    kernel = assembly("mov $table, %esi; mov $2048, %ecx; rep movsb", setup)
    output, _ = on_every_host(kernel, machine="haswell", bytes=2048)
    assert (output[24:32], output[512]) == (struct.pack("<2I", 0x1F80, 0xFFFF), 7)
    assert (output[592:608], output[832:]) == (b"\xff" * 16, b"\7".ljust(1216, b"\0"))


@pytest.mark.parametrize(
    "instruction", ["vpaddd 0, %zmm1, %zmm2", "vmovdqa64 %zmm1, 16(%rdi)", "xsave 16(%rdi)", "xrstor (%rsi)"]
)
def test_a_crash_names_the_emulated_instruction(assembly, instruction):
    with pytest.raises(ciphersim.KernelError, match=r"crashed with SIGSEGV at kernel\+0x6 "):
        ciphersim.run(assembly(f"vpxord %zmm1, %zmm1, %zmm1; {instruction}"), emulate=True)


def test_an_instruction_without_portable_semantics_is_refused(assembly):
    kernel = assembly("vrcp14ps %zmm0, %zmm1")
    with pytest.raises(ciphersim.UsageError, match=r"`vrcp14ps .*, which this computer's processor cannot execute"):
        execute(kernel, {"hidden_host_features": ["avx512f"]}, machine="4w")
    cause = "has no portable semantics for --emulate" if has_feature("avx512bw") else "this computer's processor"
    with pytest.raises(ciphersim.UsageError, match=rf"`vrcp14ps .*, which {cause}"):
        ciphersim.run(kernel, emulate=True)


@pytest.mark.skipif(has_feature("sm3"), reason="this processor has SM3")
def test_the_native_back_end_does_not_emulate(cli, assembly):
    kernel = assembly("vsm3msg1 %xmm0, %xmm1, %xmm2")
    assert ciphersim.run(kernel).instructions[0] == 2
    errors = cli("run", kernel, "--backend", "native", "--emulate", status=2).stderr
    assert "--emulate has no effect on native" in errors
    assert "from sm3, which this computer's processor cannot execute" in errors


def test_random_numbers_repeat_and_there_is_no_shadow_stack(assembly):
    setup = """mov $-1, %rax; mov %rax, %rcx; mov %rax, %rdx; mov %rax, %rsi
        rdrand %ax; rdseed %ecx; clc; rdrand %rdx; setc table+32; rdsspq %rsi
        mov %rax, table; mov %rcx, table+8; mov %rdx, table+16; mov %rsi, table+24"""
    output, _ = on_every_host(assembly("mov $table, %esi; mov $33, %ecx; rep movsb", setup), bytes=33)
    short, half, whole, shadow, carry = struct.unpack("<4QB", output)
    assert (short >> 16, half >> 32, shadow, carry) == (2**48 - 1, 0, 2**64 - 1, 1)
    assert short != 2**64 - 1
    assert half != 2**32 - 1
    assert 2**32 < whole < 2**64 - 1
