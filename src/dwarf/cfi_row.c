/* Runs the DW_CFA_* program of a function to get the rules at one address. */
#include <dwarf.h>

#include "dwarf/cfi.h"

/* Three instructions keep their operand in the low bits of the opcode. */
enum { OPERAND_BITS = 0x3f };

/* Compilers nest DW_CFA_remember_state one deep. */
enum { MAX_REMEMBERED = 8 };

struct interpreter {
    const struct cfi_function *function;
    struct cursor program;
    uint64_t vaddr;   /* where `row` begins to apply */
    uint64_t highest; /* of those at which an instruction ran */
    struct cfi_row *row;
    struct cfi_row initial; /* what the CIE says */
    struct cfi_row remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

static int64_t scale(const struct interpreter *state, uint64_t factored) {
    return (int64_t)(factored * (uint64_t)state->function->data_factor);
}

static int64_t read_offset(struct interpreter *state) {
    return scale(state, cursor_uleb(&state->program));
}

static int64_t read_signed_offset(struct interpreter *state) {
    return scale(state, cursor_sleb(&state->program));
}

static uint32_t read_register(struct interpreter *state) {
    uint64_t number = cursor_uleb(&state->program);
    return MIN(number, CFI_REGISTER_COUNT);
}

static void read_expression(struct interpreter *state, struct cfi_rule *rule) {
    rule->number = cursor_uleb(&state->program);
    rule->expression = cursor_bytes(&state->program, rule->number);
}

/* Reads the operands that follow the register, for an instruction that sets a register's rule. */
static struct cfi_rule read_rule(struct interpreter *state, uint8_t opcode) {
    switch (opcode) {
    case DW_CFA_same_value:
        return (struct cfi_rule){CFI_SAME};
    case DW_CFA_undefined:
        return (struct cfi_rule){CFI_UNDEFINED};
    case DW_CFA_offset_extended:
        return (struct cfi_rule){CFI_AT_OFFSET, .offset = read_offset(state)};
    case DW_CFA_offset_extended_sf:
        return (struct cfi_rule){CFI_AT_OFFSET, .offset = read_signed_offset(state)};
    case DW_CFA_GNU_negative_offset_extended:
        return (struct cfi_rule){CFI_AT_OFFSET,
                                 .offset = scale(state, -cursor_uleb(&state->program))};
    case DW_CFA_val_offset:
        return (struct cfi_rule){CFI_IS_OFFSET, .offset = read_offset(state)};
    case DW_CFA_val_offset_sf:
        return (struct cfi_rule){CFI_IS_OFFSET, .offset = read_signed_offset(state)};
    case DW_CFA_register:
        return (struct cfi_rule){CFI_IS_REGISTER, .number = read_register(state)};
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        struct cfi_rule rule = {opcode == DW_CFA_expression ? CFI_AT_EXPRESSION
                                                            : CFI_IS_EXPRESSION};
        read_expression(state, &rule);
        return rule;
    }
    default:
        cursor_fail(&state->program);
        return (struct cfi_rule){CFI_UNDEFINED};
    }
}

static void set_rule(struct interpreter *state, uint32_t number, uint8_t opcode) {
    struct cfi_rule rule = read_rule(state, opcode);
    if (number < CFI_REGISTER_COUNT)
        state->row->registers[number] = rule;
}

static void restore_rule(struct interpreter *state, uint32_t number) {
    if (number < CFI_REGISTER_COUNT)
        state->row->registers[number] = state->initial.registers[number];
}

/* Each of these three returns false if the instruction is not of its kind. */

static bool change_cfa(struct interpreter *state, uint8_t opcode) {
    struct cfi_rule *cfa = &state->row->cfa;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
        opcode == DW_CFA_def_cfa_register) {
        cfa->kind = CFI_IS_REGISTER;
        cfa->number = read_register(state);
    }
    switch (opcode) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_offset:
        cfa->offset = (int64_t)cursor_uleb(&state->program);
        return true;
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        cfa->offset = read_signed_offset(state);
        return true;
    case DW_CFA_def_cfa_expression:
        /* The offset stays, because hand-written code returns to it with def_cfa_register. */
        cfa->kind = CFI_IS_EXPRESSION;
        read_expression(state, cfa);
        return true;
    default:
        return opcode == DW_CFA_def_cfa_register;
    }
}

static bool change_address(struct interpreter *state, uint8_t opcode) {
    uint64_t distance;
    if (opcode == DW_CFA_set_loc) {
        state->vaddr = cfi_read_address(&state->program, &state->function->encoding);
        return true;
    }
    if ((opcode & ~OPERAND_BITS) == DW_CFA_advance_loc)
        distance = opcode & OPERAND_BITS;
    else if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
        distance = cursor_unsigned(&state->program, 1u << (opcode - DW_CFA_advance_loc1));
    else
        return false;
    state->vaddr += distance * state->function->code_factor;
    return true;
}

static bool change_state(struct interpreter *state, uint8_t opcode) {
    enum { AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c };
    switch (opcode) {
    case DW_CFA_remember_state:
        if (state->remembered_count == MAX_REMEMBERED)
            cursor_fail(&state->program);
        else
            state->remembered[state->remembered_count++] = *state->row;
        return true;
    case DW_CFA_restore_state:
        if (state->remembered_count == 0)
            cursor_fail(&state->program);
        else
            *state->row = state->remembered[--state->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        cursor_uleb(&state->program);
        return true;
    case DW_CFA_AARCH64_negate_ra_state: /* the unwinder strips every return address anyway */
    case AARCH64_NEGATE_RA_STATE_WITH_PC:
    case DW_CFA_nop:
        return true;
    default:
        return false;
    }
}

static void change_register(struct interpreter *state, uint8_t opcode) {
    if ((opcode & ~OPERAND_BITS) == DW_CFA_offset)
        set_rule(state, opcode & OPERAND_BITS, DW_CFA_offset_extended);
    else if ((opcode & ~OPERAND_BITS) == DW_CFA_restore)
        restore_rule(state, opcode & OPERAND_BITS);
    else if (opcode == DW_CFA_restore_extended)
        restore_rule(state, read_register(state));
    else
        set_rule(state, read_register(state), opcode);
}

static bool run(struct interpreter *state, struct cursor program, uint64_t vaddr) {
    state->program = program;
    while (cursor_left(&state->program) && state->vaddr <= vaddr) {
        state->highest = MAX(state->highest, state->vaddr);
        uint8_t opcode = cursor_u8(&state->program);
        if (!change_address(state, opcode) && !change_cfa(state, opcode) &&
            !change_state(state, opcode))
            change_register(state, opcode);
    }
    return !state->program.failed;
}

bool cfi_row_at(const struct cfi_function *function, uint64_t vaddr, struct cfi_row *row) {
    *row = (struct cfi_row){.cfa.kind = CFI_UNDEFINED};
    struct interpreter state; /* not zeroed, for `remembered` is large */
    state.function = function;
    state.vaddr = state.highest = function->start;
    state.row = row;
    state.initial = *row;
    state.remembered_count = 0;
    if (!run(&state, function->common_program, vaddr))
        return false;
    state.initial = *row;
    bool is_sound = run(&state, function->program, vaddr);
    row->start = state.highest;
    row->end = state.vaddr > vaddr ? MIN(state.vaddr, function->end) : function->end;
    return is_sound;
}
