/* What the harness, the engine and ciphersim/harness.py agree on. */
#pragma once

#include <stdint.h>

/* A script is a sequence of these. CS_STEP_WRITE is followed by its data. */
typedef struct {
  uint64_t action;
  uint64_t function; /* 0 cs_setup, 1 cs_run, 2 kernel_setup, 3 kernel */
  uint64_t mode;
  uint64_t arguments[3]; /* of the function; or an address and a length */
} cs_step;

enum {
  CS_STEP_MAP,      /* maps zeroed memory */
  CS_STEP_WRITE,    /* fills memory from the script */
  CS_STEP_CLEAR,    /* zeroes memory */
  CS_STEP_READ,     /* appends memory to the file "output" */
  CS_STEP_CALL,     /* calls a function */
  CS_STEP_SIMULATE, /* has the engine call it, in `mode` */
  CS_STEP_TIME,     /* times it natively, and writes the file "samples" */
  CS_STEP_MARK      /* calls it between two marks, in `mode` */
};

enum { CS_UNTIMED, CS_WARM_UP, CS_MEASURED };

/* A system call that only the engine has: (three arguments, function, mode). */
#define CS_SIMULATE_SYSCALL 0x5C5

/* A mark is a `nopl` with this displacement, and the mode in %r12. The gem5 plug-in stops there. */
#define CS_MARK_DISPLACEMENT 0x5C5C5C5C
