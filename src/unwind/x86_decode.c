/* Finds the length of any x86 instruction, and the meaning of those that move the stack. */
#include "unwind/x86_decode.h"

/* What follows each opcode, in rows of 16:
 *   .  nothing        b  a byte        w  two bytes     z  a number of the operand size, at most 4
 *   m  an operand     B  m and b       Z  m and z       v  a number of the operand size
 *   a  an address     t  m, and for `test` a number     p  it is a prefix
 *   x  it traps, or is too rare to follow */
static const char ONE_BYTE_FORMS[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "................"
                                     "................"
                                     "xxxmppppzZbBxxxx"
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "aaaa....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZx.xxxbxx"
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbxxxxzzxbxxxx"
                                     "pxppx.tt......mm";

static const char TWO_BYTE_FORMS[] = "mmmmx.xxxxxxxmxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "xxxxxxxxmmmmmmmm"
                                     "x.x..xxxxxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "zzzzzzzzzzzzzzzz"
                                     "mmmmmmmmmmmmmmmm"
                                     "xx.mBmxxxxxmBmmm"
                                     "mmmmmmmmmxBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmx";

enum opcode_map { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A };

enum opcode {
    ESCAPE = 0x0f,
    ESCAPE_38 = 0x38,
    ESCAPE_3A = 0x3a,
    REX = 0x40,  /* 16 of them */
    PUSH = 0x50, /* one for each register */
    POP = 0x58,  /* likewise */
    EVEX = 0x62,
    OPERAND_SIZE = 0x66,
    PUSH_NUMBER = 0x68,
    PUSH_BYTE = 0x6a,
    BRANCH_SHORT = 0x70, /* one for each condition */
    BRANCH_NEAR = 0x80,  /* likewise, in MAP_0F */
    ARITHMETIC = 0x81,
    ARITHMETIC_BYTE = 0x83,
    EXCHANGE = 0x87,
    STORE = 0x89,
    LOAD = 0x8b,
    LOAD_ADDRESS = 0x8d,
    POP_OPERAND = 0x8f,
    PUSH_FLAGS = 0x9c,
    POP_FLAGS = 0x9d,
    RETURN_AND_POP = 0xc2,
    RETURN = 0xc3,
    VEX_3 = 0xc4,
    VEX_2 = 0xc5,
    LEAVE = 0xc9,
    LOOP = 0xe0, /* four of them */
    CALL = 0xe8,
    JUMP_NEAR = 0xe9,
    JUMP_SHORT = 0xeb,
    INDIRECT = 0xff,
};

/* Some opcodes are told apart by the register field of their operand. */
enum { ARITHMETIC_ADD = 0, ARITHMETIC_SUBTRACT = 5, ARITHMETIC_COMPARE = 7 };
enum { INDIRECT_CALL = 2, INDIRECT_JUMP = 4, INDIRECT_PUSH = 6 };

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { BX = 3, SP = 4, BP = 5, NO_BASE = 16 };
enum { MAX_PREFIXES = 14, MAX_CALL_SIZE = 7 };

/* An instruction, taken apart. */
struct parts {
    bool is_64_bit, has_16_bit_operands;
    uint8_t rex, map, opcode;
    uint8_t reg;    /* the operand's register field */
    uint8_t base;   /* its other register, or the base of its address */
    bool in_memory; /* the operand is at base + displacement... */
    bool has_index; /* ...plus another register */
    int64_t displacement, immediate;
};

static bool is_among(uint8_t opcode, uint8_t first, unsigned count) {
    return opcode >= first && opcode < first + count;
}

/* In 32-bit code these bytes are also old instructions, whose operand is never a register. */
static bool is_vector_prefix(const struct parts *parts, struct cursor rest) {
    return (parts->opcode == VEX_2 || parts->opcode == VEX_3 || parts->opcode == EVEX) &&
           (parts->is_64_bit || cursor_u8(&rest) >> 6 == 3);
}

static void read_opcode(struct cursor *code, struct parts *parts) {
    parts->opcode = cursor_u8(code);
    for (int i = 0; i < MAX_PREFIXES && ONE_BYTE_FORMS[parts->opcode] == 'p'; i++) {
        parts->has_16_bit_operands |= parts->opcode == OPERAND_SIZE;
        parts->opcode = cursor_u8(code);
    }
    if (parts->is_64_bit && is_among(parts->opcode, REX, 16)) {
        parts->rex = parts->opcode;
        parts->opcode = cursor_u8(code);
    }
    if (is_vector_prefix(parts, *code)) {
        uint8_t first = cursor_u8(code);
        parts->map = parts->opcode == VEX_2 ? MAP_0F : first & 7;
        cursor_skip(code, parts->opcode == VEX_2 ? 0 : parts->opcode == VEX_3 ? 1 : 2);
        parts->opcode = cursor_u8(code);
    } else if (parts->opcode == ESCAPE) {
        parts->map = MAP_0F;
        parts->opcode = cursor_u8(code);
        if (parts->opcode == ESCAPE_38 || parts->opcode == ESCAPE_3A) {
            parts->map = parts->opcode == ESCAPE_38 ? MAP_0F38 : MAP_0F3A;
            parts->opcode = cursor_u8(code);
        }
    }
}

/* The ModRM byte, and the SIB byte and displacement that it may ask for. */
static void read_operand(struct cursor *code, struct parts *parts) {
    enum { PLAIN, PLUS_BYTE, PLUS_FOUR_BYTES, REGISTER };
    uint8_t modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;
    parts->reg = (modrm >> 3 & 7) | (parts->rex & REX_R ? 8 : 0);
    parts->in_memory = mode != REGISTER;
    if (parts->in_memory && base == SP) {
        uint8_t sib = cursor_u8(code);
        parts->has_index = (sib >> 3 & 7) != SP || parts->rex & REX_X;
        base = sib & 7;
    }
    parts->base = mode == PLAIN && base == BP ? NO_BASE : base | (parts->rex & REX_B ? 8 : 0);
    if (mode == PLUS_BYTE)
        parts->displacement = cursor_signed(code, 1);
    else if (mode == PLUS_FOUR_BYTES || parts->base == NO_BASE)
        parts->displacement = cursor_signed(code, 4);
}

static char form_of(const struct parts *parts) {
    if (parts->map == MAP_ONE_BYTE)
        return ONE_BYTE_FORMS[parts->opcode];
    if (parts->map == MAP_0F)
        return TWO_BYTE_FORMS[parts->opcode];
    return parts->map == MAP_0F3A ? 'B' : 'm';
}

static size_t immediate_size(const struct parts *parts, char form) {
    size_t operand_size = parts->has_16_bit_operands && !(parts->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'z':
    case 'Z':
        return operand_size;
    case 'v':
        return parts->rex & REX_W ? 8 : operand_size;
    case 'a':
        return parts->is_64_bit ? 8 : 4;
    case 't':
        if ((parts->reg & 7) > 1)
            return 0;
        return parts->opcode & 1 ? operand_size : 1;
    default:
        return 0;
    }
}

static bool read_parts(struct cursor *code, struct parts *parts) {
    read_opcode(code, parts);
    char form = form_of(parts);
    if (strchr("mBZt", form))
        read_operand(code, parts);
    size_t size = immediate_size(parts, form);
    if (size)
        parts->immediate = cursor_signed(code, size);
    return form != 'x' && form != 'p' && !code->failed;
}

static int64_t word_size(const struct parts *parts) {
    return parts->is_64_bit ? 8 : 4;
}

static struct instruction push_or_pop(const struct parts *parts) {
    uint8_t number = (parts->opcode & 7) | (parts->rex & REX_B ? 8 : 0);
    bool is_pop = parts->opcode >= POP;
    struct instruction result = {.sp_change = is_pop ? word_size(parts) : -word_size(parts)};
    if (number == BP)
        result.fp = is_pop ? (struct transfer){TRANSFER_RESTORE, 0}
                           : (struct transfer){TRANSFER_SAVE, result.sp_change};
    if (number == SP && is_pop)
        result.flow = FLOW_LOST;
    return result;
}

static struct instruction move_register(uint8_t target, uint8_t source) {
    if (target == SP)
        return (struct instruction){source == BP ? FLOW_LEAVES_FRAME : FLOW_LOST};
    return (struct instruction){target == BP && source == SP ? FLOW_ENTERS_FRAME : FLOW_NEXT};
}

static struct instruction move(const struct parts *parts) {
    bool is_load = parts->opcode == LOAD;
    if (!parts->in_memory)
        return is_load ? move_register(parts->reg, parts->base)
                       : move_register(parts->base, parts->reg);
    bool loads_bp = is_load && parts->reg == BP && !parts->has_index;
    if (loads_bp && parts->base == SP)
        return (struct instruction){.fp = {TRANSFER_RESTORE, parts->displacement}};
    if (loads_bp && parts->base == BP && parts->displacement == 0) /* V8, before a tail call */
        return (struct instruction){FLOW_LEAVES_FRAME};
    return (struct instruction){is_load && parts->reg == SP ? FLOW_LOST : FLOW_NEXT};
}

static struct instruction load_address(const struct parts *parts) {
    if (parts->reg != SP)
        return (struct instruction){FLOW_NEXT};
    if (parts->has_index)
        return (struct instruction){FLOW_LOST};
    if (parts->base == SP)
        return (struct instruction){.sp_change = parts->displacement};
    return move_register(SP, parts->base);
}

static struct instruction arithmetic(const struct parts *parts) {
    if (parts->in_memory || parts->base != SP || parts->reg == ARITHMETIC_COMPARE)
        return (struct instruction){FLOW_NEXT};
    if (parts->reg == ARITHMETIC_ADD)
        return (struct instruction){.sp_change = parts->immediate};
    if (parts->reg == ARITHMETIC_SUBTRACT)
        return (struct instruction){.sp_change = -parts->immediate};
    return (struct instruction){FLOW_LOST};
}

static struct instruction indirect(const struct parts *parts) {
    /* 32-bit code that is position independent finds its GOT through ebx. */
    bool is_in_got = parts->in_memory && !parts->has_index &&
                     (parts->base == NO_BASE || (!parts->is_64_bit && parts->base == BX));
    switch (parts->reg & 7) {
    case INDIRECT_CALL:
        return (struct instruction){FLOW_CALL};
    case INDIRECT_JUMP:
        return (struct instruction){is_in_got ? FLOW_RETURN : FLOW_LOST, .jumps_indirectly = true};
    case INDIRECT_PUSH:
        /* Only the stub of lazy binding pushes from there, and its target pops for it. */
        return (struct instruction){parts->base == NO_BASE && parts->is_64_bit ? FLOW_LOST
                                                                               : FLOW_NEXT,
                                    .sp_change = -word_size(parts)};
    default:
        return (struct instruction){FLOW_NEXT};
    }
}

/* Add, or, and, subtract and the like, with the stack pointer as their target. */
static bool computes_sp(const struct parts *parts) {
    enum { TO_OPERAND = 1, TO_REGISTER = 3, FIRST_COMPARE = 0x38 };
    bool operand_is_sp = !parts->in_memory && parts->base == SP;
    if (parts->opcode == EXCHANGE)
        return operand_is_sp || parts->reg == SP;
    return parts->opcode < FIRST_COMPARE &&
           (((parts->opcode & 7) == TO_OPERAND && operand_is_sp) ||
            ((parts->opcode & 7) == TO_REGISTER && parts->reg == SP));
}

static struct instruction interpret(const struct parts *parts, int64_t target) {
    if (is_among(parts->opcode, BRANCH_SHORT, 16) || is_among(parts->opcode, LOOP, 4))
        return (struct instruction){FLOW_BRANCH, .distance = target};
    if (is_among(parts->opcode, PUSH, 16))
        return push_or_pop(parts);
    switch (parts->opcode) {
    case JUMP_SHORT:
    case JUMP_NEAR:
        return (struct instruction){FLOW_JUMP, .distance = target};
    case CALL:
        /* 32-bit code calls the next instruction to learn its own address. */
        if (parts->immediate == 0 && !parts->is_64_bit)
            return (struct instruction){.sp_change = -word_size(parts)};
        return (struct instruction){FLOW_CALL};
    case RETURN:
    case RETURN_AND_POP:
        return (struct instruction){FLOW_RETURN};
    case LEAVE:
        return (struct instruction){FLOW_LEAVES_FRAME};
    case PUSH_NUMBER:
    case PUSH_BYTE:
    case PUSH_FLAGS:
        return (struct instruction){.sp_change = -word_size(parts)};
    case POP_OPERAND:
    case POP_FLAGS:
        return (struct instruction){.sp_change = word_size(parts)};
    case LOAD:
    case STORE:
        return move(parts);
    case LOAD_ADDRESS:
        return load_address(parts);
    case ARITHMETIC:
    case ARITHMETIC_BYTE:
        return arithmetic(parts);
    case INDIRECT:
        return indirect(parts);
    default:
        return (struct instruction){computes_sp(parts) ? FLOW_LOST : FLOW_NEXT};
    }
}

static bool is_trap(const struct parts *parts) {
    enum { BREAKPOINT = 0xcc, HALT = 0xf4, UNDEFINED = 0x0b };
    return parts->map == MAP_ONE_BYTE ? parts->opcode == BREAKPOINT || parts->opcode == HALT
                                      : parts->opcode == UNDEFINED;
}

struct instruction x86_decode(struct cursor *code, bool is_64_bit) {
    size_t start = code->at;
    struct parts parts = {.is_64_bit = is_64_bit};
    if (!read_parts(code, &parts))
        return (struct instruction){FLOW_LOST, .is_unknown = !is_trap(&parts),
                                    .traps = is_trap(&parts)};
    int64_t target = (int64_t)(code->at - start + (uint64_t)parts.immediate);
    if (parts.map == MAP_ONE_BYTE)
        return interpret(&parts, target);
    bool is_branch = parts.map == MAP_0F && is_among(parts.opcode, BRANCH_NEAR, 16);
    return (struct instruction){is_branch ? FLOW_BRANCH : FLOW_NEXT, .distance = target};
}

static struct move move_of_operands(const struct parts *parts) {
    bool is_whole = !parts->is_64_bit || parts->rex & REX_W;
    bool is_plain = is_whole && !parts->has_index && parts->base != NO_BASE;
    if (parts->opcode == STORE && parts->in_memory)
        return (struct move){is_plain ? MOVE_STORE : MOVE_NONE, parts->base, parts->reg,
                             parts->displacement};
    if (parts->opcode == STORE)
        return (struct move){is_plain ? MOVE_COPY : MOVE_BLUR, parts->base, parts->reg};
    bool loads = parts->opcode == LOAD && parts->in_memory;
    return (struct move){!is_plain ? MOVE_BLUR
                         : loads   ? MOVE_LOAD
                                   : MOVE_COPY,
                         parts->reg, parts->base, parts->displacement};
}

static struct move move_of_arithmetic(const struct parts *parts) {
    uint8_t operation = parts->reg & 7;
    if (parts->in_memory || operation == ARITHMETIC_COMPARE)
        return (struct move){MOVE_NONE};
    bool adds = operation == ARITHMETIC_ADD;
    return (struct move){adds || operation == ARITHMETIC_SUBTRACT ? MOVE_COPY : MOVE_BLUR,
                         parts->base, parts->base, adds ? parts->immediate : -parts->immediate};
}

static struct move move_of(const struct parts *parts) {
    uint8_t number = (parts->opcode & 7) | (parts->rex & REX_B ? 8 : 0);
    if (is_among(parts->opcode, PUSH, 16))
        return (struct move){parts->opcode >= POP ? MOVE_POP : MOVE_PUSH, number, number};
    if (parts->opcode == LOAD || parts->opcode == STORE || parts->opcode == LOAD_ADDRESS)
        return move_of_operands(parts);
    if (parts->opcode == ARITHMETIC || parts->opcode == ARITHMETIC_BYTE)
        return move_of_arithmetic(parts);
    if (parts->opcode == LEAVE)
        return (struct move){MOVE_LEAVE};
    return (struct move){computes_sp(parts) ? MOVE_BLUR : MOVE_NONE, SP};
}

struct move x86_decode_move(struct cursor code, bool is_64_bit) {
    static const uint8_t dwarf_numbers[NO_BASE + 1] = {0, 2, 1,  3,  7,  6,  4,  5,
                                                       8, 9, 10, 11, 12, 13, 14, 15};
    struct parts parts = {.is_64_bit = is_64_bit};
    if (!read_parts(&code, &parts) || parts.map != MAP_ONE_BYTE)
        return (struct move){MOVE_NONE};
    struct move move = move_of(&parts);
    if (is_64_bit) {
        move.target = dwarf_numbers[move.target];
        move.source = dwarf_numbers[move.source];
    }
    return move;
}

/* Code cannot be read backwards, so this tries each size that a call has without its prefixes. */
bool x86_follows_call(const struct image *image, uint64_t vaddr) {
    for (size_t size = 2; size <= MAX_CALL_SIZE; size++) {
        struct cursor code = image_range(image, vaddr - size, size), first = code;
        uint8_t opcode = cursor_u8(&first);
        if ((opcode == CALL || opcode == INDIRECT) && x86_decode(&code, true).flow == FLOW_CALL &&
            code.at - (first.at - 1) == size)
            return true;
    }
    return false;
}
