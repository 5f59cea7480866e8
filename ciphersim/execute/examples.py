"""Running the examples in instruction definitions, through their intrinsics, the assembler and the engine."""

import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path

from ciphersim.execute.execution import blaming, kernel_outputs
from ciphersim.execute.harness import Case
from ciphersim.isa.example_values import example_width, shown, whole_value
from ciphersim.isa.instructions import InstructionSet
from ciphersim.isa.intrinsics import arguments_of, c_type, intrinsic_name, results_of
from ciphersim.isa.operands import Operand
from ciphersim.isa.schema import Example, Instruction
from ciphersim.kernel.build_options import BuildOptions
from ciphersim.kernel.kernels import Kernel
from ciphersim.support.cache import cached, identity
from ciphersim.support.errors import KernelError, UsageError, unknown
from ciphersim.toolchain.engine import engine_path
from ciphersim.toolchain.semantics import semantics_library

RESULT_BYTES = 512  # This holds the largest state register.
TABLE_BYTES = 1 << 16
STORED_VALUE = "(const void*)((const cs_frame*)CS_FRAME_ADDRESS)->address"


@dataclasses.dataclass(frozen=True)
class Wanted:
    """One value that an example checks."""

    example: int
    name: str
    place: str  # This is where the program finds it, in C.
    bits: int
    value: int
    lane_bits: int  # This is 0 unless it was written as lanes.


def check_added_instructions(instructions: InstructionSet) -> None:
    """Runs the examples of the user's own definitions, and says where their machine keys have another name."""
    options = BuildOptions(instructions=instructions)
    for instruction in instructions.added:
        check_examples(instruction, instructions, options)
        name = instruction.timing.op or instruction.name
        if instruction.operation != name:
            notice = (
                f"op.{name} times stock x86, so the keys of {instruction.mnemonic} are op.{instruction.operation}.*"
            )
            logging.getLogger("ciphersim").warning(notice)


def check_examples(instruction: Instruction, instructions: InstructionSet, options: BuildOptions | None = None) -> None:
    """Runs one definition's examples, unless the cache says that they have passed with these semantics."""
    options = options or BuildOptions(instructions=instructions)
    library = semantics_library(instructions, options.request)
    if instruction.examples:
        with blaming(str(instruction.path)):
            source, wanted = _program(instruction, instructions)
            recipe = [library, identity(engine_path()), source, instruction.for_engine(), instruction.examples]
            cached(recipe, lambda _: _run(source, wanted, options))


def _run(source: str, wanted: list[Wanted], options: BuildOptions) -> list[Path]:
    def write(folder: Path) -> list[Path]:
        (folder / "examples.c").write_text(source)
        return []

    kernel = Kernel("examples", cached(source, write) / "examples.c", build=options)
    (output,) = kernel_outputs(kernel, [Case(bytes(RESULT_BYTES * len(wanted)))], as_on_processors=[])
    for at, item in enumerate(wanted):
        actual = int.from_bytes(output[RESULT_BYTES * at :][:RESULT_BYTES], "little")
        if actual != item.value:
            name, expected, given = shown(item.name, item.value, actual, item.lane_bits)
            raise KernelError(f"example {item.example} wants {name} = {expected}, but the semantics give {given}")
    return []


def _program(instruction: Instruction, instructions: InstructionSet) -> tuple[str, list[Wanted]]:
    lines = ["#include <ciphersim/intrinsics.h>", "#include <ciphersim/semantics.h>"]
    lines += ['#define BARRIER __asm__ volatile("" ::: "memory")']
    calls = []
    wanted: list[Wanted] = []
    for number, example in enumerate(instruction.examples, 1):
        with blaming(f"example {number}"):
            program = _ExampleProgram(instruction, instructions, example, number)
            lines += program.function()
            calls.append(f"example{number}(out + {RESULT_BYTES * len(wanted)});")
            wanted += program.wanted
    return "\n".join([*lines, "void kernel(uint8_t* out) {", *calls, "}\n"]), wanted


class _ExampleProgram:
    """Writes one example as a C function that leaves each wanted value in `RESULT_BYTES` of its output."""

    def __init__(self, instruction: Instruction, instructions: InstructionSet, example: Example, number: int) -> None:
        self._instruction, self._example, self._number = instruction, example, number
        self._states = instructions.state_registers
        inputs = [operand.name for operand in instruction.operands if operand.read]
        results = {operand.name: operand for operand in instruction.results}
        outputs = [*results, *["stored"] * bool(instruction.written_bytes)]
        for what, given, names in (("input", example.inputs, inputs), ("result", example.results, outputs)):
            for name in given:
                if name not in names:
                    raise unknown(what, name, names)
        if example.stored and not instruction.written_bytes:
            raise UsageError("it has `stored`, but the instruction does not store")
        if not example.results and not example.stored:
            raise UsageError("it has no results to check")
        self._width = example_width(instruction, example)
        self.wanted = [
            self._result(results[name], value) if name in results else self._stored(name, STORED_VALUE, value)
            for name, value in example.results.items()
        ]
        for key, value in example.stored.items():
            start = _start_of_entry("stored", key, instruction.written_bytes)
            self.wanted.append(self._stored(f"stored.{key}", f"table + {start}", value))

    def function(self) -> Iterator[str]:
        instruction = self._instruction
        yield f"__attribute__((noinline{self._target()})) static void example{self._number}(uint8_t* out) {{"
        if instruction.memory:
            yield f"static _Alignas(4096) uint8_t table[{TABLE_BYTES}] = {{{self._entries(instruction.memory.bytes)}}};"
        for operand in instruction.operands:
            if operand.kind == "state":
                value, _ = self._value(operand, self._example.inputs.get(operand.name, 0))
                words = _words(value, operand.bits)
                yield f"{{ uint64_t all[] = {words}; __builtin_memcpy({self._state(operand)}, all, sizeof all); }}"
        results = results_of(instruction)
        call = intrinsic_name(instruction, self._width) + ("_all" if len(results) > 1 else "")
        arguments = ", ".join(map(self._argument, arguments_of(instruction)))
        yield f"BARRIER; {'__auto_type got = ' if results else ''}{call}({arguments}); BARRIER;"
        for at, item in enumerate(self.wanted):
            yield f"__builtin_memcpy(out + {RESULT_BYTES * at}, {item.place}, {-(-item.bits // 8)});"
        yield "}"

    def _target(self) -> str:
        """The compiler has to be allowed the registers. The engine runs the code for them on any host."""
        operands = self._instruction.operands
        widest = max((operand.bits_at(self._width) for operand in operands if operand.is_vector), default=0)
        if widest == 512 or any(operand.kind == "mask" or operand.register_number >= 16 for operand in operands):
            return ', target("avx512f,avx512vl,avx512bw")'
        return ', target("avx2")' if widest == 256 else ""

    def _state(self, operand: Operand) -> str:
        return f"(char*)CS_STATE_ADDRESS + CS_STATE_BYTES * {self._states.index((operand.name, operand.bits))}"

    def _value(self, operand: Operand, value: int | list[int]) -> tuple[int, int]:
        lanes = self._instruction.lanes if operand.is_vector else None
        return whole_value(operand.name, value, operand.bits_at(self._width), lanes)

    def _result(self, operand: Operand, value: int | list[int]) -> Wanted:
        place = f"&got.{operand.name}" if len(results_of(self._instruction)) > 1 else "&got"
        if operand.kind == "state":
            place = self._state(operand)
        return Wanted(self._number, operand.name, place, operand.bits_at(self._width), *self._value(operand, value))

    def _stored(self, name: str, place: str, value: int | list[int]) -> Wanted:
        bits = 8 * self._instruction.written_bytes
        return Wanted(self._number, name, place, bits, *whole_value(name, value, bits))

    def _argument(self, operand: Operand) -> str:
        if operand.name not in self._example.inputs:
            if self._instruction.memory and operand.kind == "gpr64":
                return "table"
            raise UsageError(f"inputs.{operand.name} is missing")
        value, _ = self._value(operand, self._example.inputs[operand.name])
        if operand.is_vector:
            return f"(({c_type(operand, self._width)}){_words(value, operand.bits_at(self._width))})"
        return f"{value}ull"

    def _entries(self, size: int) -> str:
        entries = []
        for key, value in self._example.table.items():
            start = _start_of_entry("table", key, size)
            entry, _ = whole_value(f"table.{key}", value, 8 * size)
            entries.append(f"[{start}] = {', '.join(map(str, entry.to_bytes(size, 'little')))}")
        return ", ".join(entries)


def _words(value: int, bits: int) -> str:
    return "{" + ", ".join(f"{(value >> at) % 2**64}ull" for at in range(0, bits, 64)) + "}"


def _start_of_entry(what: str, key: str, size: int) -> int:
    try:
        return size * range(TABLE_BYTES // size).index(int(key, 0))
    except ValueError:
        raise UsageError(f"{what}: '{key}' is not an index below the limit of {TABLE_BYTES // size}") from None
