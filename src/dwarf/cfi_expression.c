/* The stack machine of DWARF expressions, as far as CFI may use it. */
#include <dwarf.h>

#include "dwarf/cfi.h"

/* An expression may loop. The longest real ones have a few dozen operations. */
enum { MAX_DEPTH = 64, MAX_OPERATIONS = 512 };

/* Whatever goes wrong fails the cursor. */
struct evaluation {
    const struct cfi_frame *frame;
    struct cursor code;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
};

static void push(struct evaluation *state, uint64_t value) {
    if (state->depth == MAX_DEPTH)
        cursor_fail(&state->code);
    else
        state->stack[state->depth++] = state->frame->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct evaluation *state, size_t below_top) {
    if (below_top < state->depth)
        return state->stack[state->depth - 1 - below_top];
    cursor_fail(&state->code);
    return 0;
}

static uint64_t pop(struct evaluation *state) {
    uint64_t value = peek(state, 0);
    state->depth -= state->depth > 0;
    return value;
}

static int64_t as_signed(const struct evaluation *state, uint64_t value) {
    return state->frame->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct evaluation *state, uint64_t number, bool has_offset) {
    uint64_t value = 0;
    if (!state->frame->read_register(state->frame->context, number, &value))
        cursor_fail(&state->code);
    push(state, value + (has_offset ? cursor_sleb(&state->code) : 0));
}

static void dereference(struct evaluation *state, size_t size) {
    uint64_t address = pop(state), value = 0;
    if (!state->frame->read_memory(state->frame->context, address, size, &value))
        cursor_fail(&state->code);
    push(state, value);
}

static void branch(struct evaluation *state, bool is_taken) {
    int64_t distance = cursor_signed(&state->code, 2);
    if (is_taken)
        cursor_seek(&state->code, (uint64_t)state->code.at + distance);
}

/* Moves the top of the stack under the `count` values below it. */
static void bury(struct evaluation *state, size_t count) {
    if (count >= state->depth) {
        cursor_fail(&state->code);
        return;
    }
    uint64_t top = peek(state, 0), *place = &state->stack[state->depth - 1 - count];
    memmove(place + 1, place, count * sizeof *place);
    *place = top;
}

/* Each of these three returns false if the operation is not of its kind. */

static bool push_operand(struct evaluation *state, uint8_t opcode) {
    struct cursor *code = &state->code;
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        push(state, opcode - DW_OP_lit0);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        /* They come in pairs of growing size, the unsigned one first. */
        size_t size = 1u << (opcode - DW_OP_const1u) / 2;
        bool is_signed = (opcode - DW_OP_const1u) % 2;
        push(state, is_signed ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size));
    } else if (opcode == DW_OP_constu) {
        push(state, cursor_uleb(code));
    } else if (opcode == DW_OP_consts) {
        push(state, cursor_sleb(code));
    } else if (opcode == DW_OP_addr) {
        push(state, cursor_unsigned(code, state->frame->word_size));
    } else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
        push_register(state, opcode - DW_OP_breg0, true);
    } else if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31) {
        push_register(state, opcode - DW_OP_reg0, false);
    } else if (opcode == DW_OP_bregx || opcode == DW_OP_regx) {
        push_register(state, cursor_uleb(code), opcode == DW_OP_bregx);
    } else {
        return false;
    }
    return true;
}

static bool rearrange_or_branch(struct evaluation *state, uint8_t opcode) {
    switch (opcode) {
    case DW_OP_dup:
        push(state, peek(state, 0));
        return true;
    case DW_OP_over:
        push(state, peek(state, 1));
        return true;
    case DW_OP_pick:
        push(state, peek(state, cursor_u8(&state->code)));
        return true;
    case DW_OP_drop:
        pop(state);
        return true;
    case DW_OP_swap:
        bury(state, 1);
        return true;
    case DW_OP_rot:
        bury(state, 2);
        return true;
    case DW_OP_skip:
        branch(state, true);
        return true;
    case DW_OP_bra:
        branch(state, pop(state) != 0);
        return true;
    default:
        return opcode == DW_OP_nop;
    }
}

static bool change_top(struct evaluation *state, uint8_t opcode) {
    switch (opcode) {
    case DW_OP_deref:
        dereference(state, state->frame->word_size);
        return true;
    case DW_OP_deref_size:
        dereference(state, cursor_u8(&state->code));
        return true;
    case DW_OP_plus_uconst: {
        uint64_t addend = cursor_uleb(&state->code);
        push(state, pop(state) + addend);
        return true;
    }
    case DW_OP_abs: {
        uint64_t value = pop(state);
        push(state, as_signed(state, value) < 0 ? -value : value);
        return true;
    }
    case DW_OP_neg:
        push(state, -pop(state));
        return true;
    case DW_OP_not:
        push(state, ~pop(state));
        return true;
    default:
        return false;
    }
}

static uint64_t divide(struct evaluation *state, uint8_t opcode, uint64_t left, uint64_t right) {
    if (right == 0) {
        cursor_fail(&state->code);
        return 0;
    }
    if (opcode == DW_OP_mod)
        return left % right;
    int64_t divisor = as_signed(state, right);
    return divisor == -1 ? -left : (uint64_t)(as_signed(state, left) / divisor);
}

static uint64_t combine(struct evaluation *state, uint8_t opcode, uint64_t left, uint64_t right) {
    int order = COMPARE(as_signed(state, left), as_signed(state, right));
    switch (opcode) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
    case DW_OP_mod:
        return divide(state, opcode, left, right);
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return as_signed(state, left) >> MIN(right, 63);
    case DW_OP_eq:
        return order == 0;
    case DW_OP_ne:
        return order != 0;
    case DW_OP_lt:
        return order < 0;
    case DW_OP_le:
        return order <= 0;
    case DW_OP_gt:
        return order > 0;
    case DW_OP_ge:
        return order >= 0;
    default:
        cursor_fail(&state->code);
        return 0;
    }
}

static void execute(struct evaluation *state, uint8_t opcode) {
    if (push_operand(state, opcode) || rearrange_or_branch(state, opcode) ||
        change_top(state, opcode))
        return;
    uint64_t right = pop(state);
    uint64_t left = pop(state);
    push(state, combine(state, opcode, left, right));
}

bool cfi_evaluate(const struct cfi_rule *rule, const struct cfi_frame *frame, const uint64_t *cfa,
                  uint64_t *result) {
    struct evaluation state = {frame,
                               cursor_over(rule->expression, rule->number, frame->big_endian)};
    if (cfa)
        push(&state, *cfa);
    for (int count = 0; cursor_left(&state.code); count++) {
        if (count == MAX_OPERATIONS)
            return false;
        execute(&state, cursor_u8(&state.code));
    }
    *result = pop(&state);
    return !state.code.failed;
}
