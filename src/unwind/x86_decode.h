/* The instruction set that x86-64 and 32-bit x86 share. */
#pragma once

#include "unwind/arch.h"

struct instruction x86_decode(struct cursor *code, bool is_64_bit);
struct move x86_decode_move(struct cursor code, bool is_64_bit);
bool x86_follows_call(const struct image *image, uint64_t vaddr);
