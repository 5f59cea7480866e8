"""Loading a set of instructions: those in `isa_ext/`, and those that `--isa` adds."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ciphersim.isa import encoding, limits, precedence
from ciphersim.isa.operations import FORMS, STOCK_OPERATIONS
from ciphersim.isa.schema import Instruction, StateRegister, read_instruction
from ciphersim.support import paths
from ciphersim.support.definitions import read_toml
from ciphersim.support.errors import UsageError, unknown

DEFINITION_FILES = "[!.]*.[Tt][Oo][Mm][Ll]"


@dataclasses.dataclass(frozen=True, eq=False)
class InstructionSet:
    """The definitions that one request uses. Iterating gives them all, in the order that the engine numbers them."""

    shipped: tuple[Instruction, ...]
    added: tuple[Instruction, ...] = ()
    displaced: tuple[Instruction, ...] = ()  # These shipped ones have given way to `added`. Machines still time them.
    renamed: Mapping[str, str] = dataclasses.field(default_factory=dict)  # Shipped ones' tables of keys have moved.
    of_shipped_kernels: "InstructionSet | None" = None  # After a clash, the shipped kernels use this set instead.

    def __iter__(self) -> Iterator[Instruction]:
        return itertools.chain(self.shipped, self.added)

    @property
    def timed(self) -> list[Instruction]:
        """A machine has keys for these, so that it can run users' kernels and shipped ones."""
        return [*self, *self.displaced]

    @property
    def as_on_processors(self) -> list[str]:
        """These shipped definitions say what processors do, so a host that has one may execute it, which is faster."""
        return [item.mnemonic for item in self.shipped if not item.is_new]

    @property
    def state_registers(self) -> list[StateRegister]:
        """These are in the order that the engine numbers them."""
        return list(dict.fromkeys(register for item in self for register in item.state_registers))

    def for_engine(self) -> list[dict[str, Any]]:
        """Every run of the engine gets these descriptions, so they are made once and must not be changed."""
        return self._descriptions

    @functools.cached_property
    def _descriptions(self) -> list[dict[str, Any]]:
        state_registers = self.state_registers
        return [instruction.for_engine(state_registers) for instruction in self]

    def machine_defaults(self) -> dict[str, Any]:
        """Returns the machine keys to which the definitions give a value. A machine's own values win."""
        return {key: value for instruction in self.timed for key, value in instruction.machine_keys.items()}

    def with_renamed_keys(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Takes a shipped machine's values, whose keys for a shipped definition must follow that definition."""
        moved = {}
        for key, value in values.items():
            table = ".".join(key.split(".")[:2])
            moved[self.renamed.get(table, table) + key.removeprefix(table)] = value
        return moved

    def notices(self) -> Iterator[str]:
        """Says where a name or a key does not mean what its user may expect."""
        for item in self.displaced:
            yield f"the shipped {item.mnemonic} gives way to your definition, but the shipped kernels still use it"
        for table, new in self.renamed.items():
            yield f"{table}.* belongs to your definition, so the shipped keys of that name are {new}.*"
        for item in self.added:
            if item.results and all(result.latency for result in item.results) and not item.written_bytes:
                table = f"op.{item.operation}"
                yield f"{table}.latency times no result of {item.mnemonic}: each has {table}.result.NAME.latency"


def shipped_instructions() -> InstructionSet:
    """Returns the same set until a definition is edited."""
    return _shipped(tuple((path, path.read_bytes()) for path in sorted(paths.INSTRUCTIONS.glob(DEFINITION_FILES))))


@functools.lru_cache(1)
def _shipped(_contents: object) -> InstructionSet:
    return InstructionSet(checked_together(_read_place(paths.INSTRUCTIONS)))


def load_instructions(places: Sequence[Path] = ()) -> InstructionSet:
    """Returns the shipped instructions together with those of these folders or files."""
    if not places:
        return shipped_instructions()
    shipped = shipped_instructions().shipped
    by_path = {item.path: item for item in itertools.chain(shipped, *map(_read_place, places))}
    added = tuple(by_path.values())[len(shipped) :]
    renamed = precedence.renamed_tables(shipped, added)
    shipped = tuple(precedence.with_users_count(precedence.with_tables(item, renamed), added) for item in shipped)
    displaced = tuple(item for item in shipped if any(precedence.displaces(own, item) for own in added))
    kept = [item for item in shipped if item not in displaced]
    definitions = checked_together([*kept, *added], displaced)
    rivals = {own.name for own in added if any(precedence.disturbs(own, item) for item in shipped)}
    added = definitions[len(kept) :]
    apart = InstructionSet(shipped, tuple(own for own in added if own.name not in rivals)) if rivals else None
    return InstructionSet(definitions[: len(kept)], added, displaced, renamed, apart)


def isa_hint(messages: str, instructions: InstructionSet) -> str:
    """Returns what to add to a tool's messages if they name an extension that is not defined."""
    known = ("vector", "vector256", "vector512", *(item.name for item in instructions))
    for match in re.finditer(r"""(?:^|['`\u2018])(cx[._](\w+))""", messages):
        if not any(re.fullmatch(rf"{name}(32|64|_128|_256|_512)?(_mem)?(_all|_results)?", match[2]) for name in known):
            if gone := next((item for item in instructions.displaced if match[2].startswith(item.name)), None):
                return f"\nThe shipped {gone.mnemonic} has given way to one of your definitions; rename that one."
            return f"\nNo definition in use gives {match[1]}; --isa DIR adds your own."
    return ""


def checked_together(
    instructions: Sequence[Instruction], displaced: Sequence[Instruction] = ()
) -> tuple[Instruction, ...]:
    """Refuses two definitions with one name or one encoding, and timing that is missing or given in two ways."""
    for first, second in itertools.combinations(instructions, 2):
        if first.name == second.name:
            raise UsageError(f"{second.path}: the name {second.name} is already used by {first.path}")
    instructions = _with_distinct_encodings(instructions)
    _check_state_registers(instructions)
    defined_by: dict[str, Instruction] = {}
    for item in instructions:
        for key, value in item.machine_keys.items():
            if defined_by.setdefault(key, item).machine_keys[key] != value:
                raise UsageError(f"{item.path}: gives {key} another value than {defined_by[key].path} does")
    timed = {*STOCK_OPERATIONS, *(item.operation for item in (*instructions, *displaced) if item.timing.latency)}
    for item in instructions:
        if item.operation in STOCK_OPERATIONS and item.machine_keys:
            raise UsageError(
                f"{item.path}: every machine has its own op.{item.operation}, which would override [timing]; "
                "give timing.op alone, or a latency too"
            )
        if item.operation not in timed:
            raise UsageError(f"{item.path}: {_why_untimed(item.timing.op, timed)}")
    return tuple(instructions)


def _is_shipped(instruction: Instruction) -> bool:
    return instruction.path.parent == paths.INSTRUCTIONS


def _with_distinct_encodings(instructions: Sequence[Instruction]) -> list[Instruction]:
    """Where automatic short forms clash, a shipped definition gives its own up, and otherwise both do.

    So the bytes of an object that was assembled with one of them alone never run as the other.
    """
    always_long = set()
    new = [(item, item.slot, encoding.long_identity(item.mnemonic)) for item in instructions if item.is_new]
    for (first, slot, identity), (second, other_slot, other_identity) in itertools.combinations(new, 2):
        clash = f"{second.path}: its encoding clashes with {first.path}'s"
        if identity == other_identity:
            raise UsageError(f"{clash}; rename one of them")
        if encoding.overlap(slot, other_slot, max(first.immediate_bits, second.immediate_bits)):
            if first.encoding:
                raise UsageError(f"{clash}; {_way_out(instructions)}")
            always_long |= {item.name for item in [*filter(_is_shipped, (first, second))] or (first, second)}
    return [item.without_short_form() if item.name in always_long else item for item in instructions]


def _check_state_registers(instructions: Sequence[Instruction]) -> None:
    """A user's register is apart from a shipped one that has its name and another size."""
    named: dict[tuple[str, bool], tuple[int, str]] = {}
    registers = set()
    for item in instructions:
        for operand in (operand for operand in item.operands if operand.kind == "state"):
            place = item.place_of(operand)
            bits, first_place = named.setdefault((operand.name, _is_shipped(item)), (operand.bits, place))
            if bits != operand.bits:
                sizes = f"has {operand.bits} bits here, but {bits} at {first_place}"
                raise UsageError(f"{place}: the state register {operand.name} {sizes}")
            registers.add((operand.name, bits))
            if len(registers) > limits.MAX_STATE_REGISTERS:
                raise UsageError(
                    f"{place}: {operand.name} is past the limit of {limits.MAX_STATE_REGISTERS} state registers"
                )


def _why_untimed(op: str | None, timed: set[str]) -> str:
    if op in FORMS:
        return f"timing.op: only some machines have op.{op}; write '{FORMS[op][0]}', or a latency"
    return str(unknown("timing.op", op, timed)) if op else "timing.latency is missing"


def _way_out(instructions: Sequence[Instruction]) -> str:
    taken = {item.slot for item in instructions}
    for opcode in encoding.OPCODES:
        if encoding.Slot(encoding.PREFIXES["F2"], opcode) not in taken:
            return f'this one is free: encoding = {{ prefix = "F2", opcode = 0x{opcode:02X} }}'
    return "rename it, and leave `encoding` out"


def _read_place(place: Path) -> list[Instruction]:
    """Other TOML files in a folder, such as machines, are passed over."""
    place = place.resolve()
    if not place.is_dir():
        return [read_instruction(read_toml(place), place)]
    files = {path: read_toml(path) for path in sorted(place.glob(DEFINITION_FILES))}
    found = [
        read_instruction(data, path)
        for path, data in files.items()
        if data.keys() & {"mnemonic", "operands", "semantics"}
    ]
    if not found:
        raise UsageError(f"{place}: no .toml file here defines an instruction; `ciphersim new instruction` writes one")
    return found
