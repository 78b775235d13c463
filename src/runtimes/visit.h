/* What the runtimes ask of a sample, and of the x86-64 code around its addresses. */
#pragma once

#include "runtimes/runtime.h"

enum { WORD = 8 };

/* In perf's numbering. */
enum { REGISTER_AX, REGISTER_BX, REGISTER_SP = 7, REGISTER_IP, REGISTER_R9 = 17 };
enum { REGISTER_R12 = 20, REGISTER_R13 };

/* 0 if it was not sampled. */
uint64_t visit_register(const struct visit *visit, unsigned number);

/* The sample's copy of the stack, from `address` on. */
struct cursor visit_stack(const struct visit *visit, uint64_t address);

/* One word of it, or 0. */
uint64_t visit_stack_word(const struct visit *visit, uint64_t address);

enum code_kind { CODE_NONE, CODE_GENERATED, CODE_OWN /* the runtime's library */, CODE_OTHER };

enum code_kind visit_code_kind(const struct visit *visit, uint64_t ip);

/* Steps out of a frame that ends at `end` with a saved frame pointer and a return address. */
enum guidance visit_leave(const struct visit *visit, const struct unwind_frame *frame, uint64_t end,
                          struct unwind_frame *caller);

/* Steps out of code that has no more on the stack than what lies below a return address at `slot`.
 * Returns false unless that leads to code. */
bool visit_return(const struct visit *visit, const struct unwind_frame *frame, uint64_t slot,
                  struct unwind_frame *caller);

/* Steps out of code that is about to return, or has yet to set up its frame pointer. */
bool visit_follow_code(const struct visit *visit, const struct unwind_frame *frame,
                       struct unwind_frame *caller);

/* How far the straight code from `ip` up to `end` moves the stack pointer. */
bool visit_sp_change(const struct visit *visit, uint64_t ip, uint64_t end, int64_t *change);

bool visit_follows_call(const struct visit *visit, uint64_t ip);
