/* Rotates and byte order for key set-up and references in C. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t rotate_left(uint32_t value, unsigned count) {
  uint32_t wrapped = value >> (-count & 31);
#if NOROT
  __asm__("" : "+r"(wrapped)); /* or the compiler would see the rotate */
#endif
  return (value << (count & 31)) | wrapped;
}

static inline uint32_t rotate_right(uint32_t value, unsigned count) { return rotate_left(value, -count); }

static inline uint32_t load_le32(const uint8_t* bytes) {
  uint32_t value = 0;
  memcpy(&value, bytes, sizeof value);
  return value;
}

static inline void store_le32(uint8_t* bytes, uint32_t value) { memcpy(bytes, &value, sizeof value); }
static inline uint32_t load_be32(const uint8_t* bytes) { return __builtin_bswap32(load_le32(bytes)); }
static inline void store_be32(uint8_t* bytes, uint32_t value) { store_le32(bytes, __builtin_bswap32(value)); }
