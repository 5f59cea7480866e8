"""The C that is generated from instruction definitions: their semantics for the engine, and intrinsics for kernels."""

from collections.abc import Iterable, Sequence

from ciphersim.instructions import Instruction, Operand

FIELD_TYPES = {"imm": "uint32_t", "gpr": "uint64_t", "gpr32": "uint32_t", "gpr64": "uint64_t", "xmm": "cs_xmm"}

# The compiler may call these, and libc's use vector registers.
RUNTIME = """
#define CS_LOCAL __attribute__((visibility("hidden"), no_builtin))
CS_LOCAL void* memset(void* to, int value, unsigned long bytes) {
  while (bytes--) ((char*)to)[bytes] = value;
  return to;
}
CS_LOCAL void* memcpy(void* to, const void* from, unsigned long bytes) {
  while (bytes--) ((char*)to)[bytes] = ((const char*)from)[bytes];
  return to;
}
"""


def semantics_source(instructions: Sequence[Instruction]) -> str:
    """A function `cs_execute_N(cs_frame*)` for each instruction.

    gem5 reads memory itself, so it calls the two halves: `cs_locate_N` for the address, `cs_finish_N` with the value.
    """
    headers = sorted({header for instruction in instructions for header in instruction.include})
    lines = [f'#include "{header}"' for header in ("ciphersim/semantics.h", *headers)] + [RUNTIME]
    for number, instruction in enumerate(instructions):
        lines += _executor(number, instruction)
    return "\n".join(lines) + "\n"


def _executor(number: int, instruction: Instruction) -> Iterable[str]:
    def slot(position: int, operand: Operand) -> str:
        return f"frame->operands[{position}]" + ("" if operand.kind == "xmm" else ".u64[0]")

    operands = list(enumerate(instruction.operands))
    fields = "".join(f"{FIELD_TYPES[operand.kind]} {operand.name}; " for operand in instruction.operands)
    yield f"typedef struct {{ {fields}unsigned width; uint64_t loaded; }} operands_{number};"
    yield f"static inline void semantics_{number}(operands_{number}* op) {{"
    yield f'#line 1 "the semantics of {instruction.mnemonic}"\n{instruction.semantics}\n}}'
    prologue = [f"  operands_{number} values = {{.width = frame->width}}, *op = &values;"]
    for position, operand in operands:
        if operand.read:
            mask = " & (~0ull >> (64 - op->width))" if operand.kind == "gpr" else ""
            prologue.append(f"  op->{operand.name} = {slot(position, operand)}{mask};")
    memory = instruction.memory
    yield f"static inline void locate_{number}(cs_frame* frame) {{"
    if memory:
        yield from [*prologue, f"  frame->address = {memory.address};"]
    yield "}"
    yield f"static inline void finish_{number}(cs_frame* frame, uint64_t loaded) {{"
    yield from [*prologue, "  op->loaded = loaded;", f"  semantics_{number}(op);"]
    yield from (f"  {slot(position, op)} = op->{op.name};" for position, op in operands if op.written)
    yield "}"
    loaded = f"*(const uint{8 * memory.bytes}_t*)frame->address" if memory else "0"
    yield f"void cs_execute_{number}(cs_frame* frame) {{ locate_{number}(frame); finish_{number}(frame, {loaded}); }}"
    yield f"void cs_locate_{number}(cs_frame* frame) {{ locate_{number}(frame); }}"
    yield f"void cs_finish_{number}(cs_frame* frame, uint64_t loaded) {{ finish_{number}(frame, loaded); }}"


def intrinsic_name(instruction: Instruction, width: int) -> str:
    """`cx_NAME`, with the width added for an instruction that has both."""
    return f"cx_{instruction.name}" + (str(width) if _has_two_widths(instruction) else "")


def intrinsics_header(instructions: Sequence[Instruction]) -> str:
    """Macros that take the operands that are read, in assembler order, and give the last one that is written."""
    lines = ["#pragma once", "#include <stdint.h>", "typedef long long cx_vector __attribute__((vector_size(16)));"]
    for instruction in instructions:
        lines += [_intrinsic(instruction, width) for width in ((32, 64) if _has_two_widths(instruction) else (32,))]
    return "\n".join(lines) + "\n"


def _has_two_widths(instruction: Instruction) -> bool:
    return any(operand.kind == "gpr" for operand in instruction.operands)


def _intrinsic(instruction: Instruction, width: int) -> str:
    types = FIELD_TYPES | {"gpr": f"uint{width}_t", "xmm": "cx_vector"}
    variables, outputs, inputs, result = "", [], [], ""
    for operand in instruction.operands:
        local = f"cx_{instruction.name}_{operand.name}_"
        constraint = {"imm": "i", "xmm": "x"}.get(operand.kind, "r")
        value = f"({types[operand.kind]})({operand.name}_)"
        if operand.written:
            variables += f"{types[operand.kind]} {local}{' = ' + value if operand.read else ''}; "
            outputs.append(f'[{operand.name}] "{"+" if operand.read else "="}{constraint}"({local})')
            result = f" {local};"
        else:
            inputs.append(f'[{operand.name}] "{constraint}"({value})')
    parameters = ", ".join(f"{operand.name}_" for operand in instruction.operands if operand.read)
    text = f"{instruction.mnemonic} " + ", ".join(f"%[{operand.name}]" for operand in instruction.operands)
    ordered = instruction.memory is not None or instruction.syncs_table is not None
    clobbers = ' : "memory"' if ordered else ""
    statement = f'__asm__{" volatile" * ordered}("{text}" : {", ".join(outputs)} : {", ".join(inputs)}{clobbers});'
    return f"#define {intrinsic_name(instruction, width)}({parameters}) ({{ {variables}{statement}{result} }})"
