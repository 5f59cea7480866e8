/* How the engine hands an instruction's operands to the C function that executes it. */
#pragma once

#include <stdint.h>

#define CS_MAX_OPERANDS 12

typedef union {
  uint8_t u8[16];
  uint16_t u16[8];
  uint32_t u32[4];
  uint64_t u64[2];
} cs_xmm;

typedef struct {
  cs_xmm operands[CS_MAX_OPERANDS]; /* in assembler order; smaller values are zero-extended to 64 bits */
  uint64_t width;                   /* 32 or 64: of the operands that can have either */
  uint64_t address;                 /* set by an instruction that reads memory */
} cs_frame;
