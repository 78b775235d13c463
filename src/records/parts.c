#include "records/parts.h"

#include <stdio.h>

#include "base/text.h"

enum part_kind { NUMBER, YES_OR_NO, ONE_OF, ANY_OF };

struct part {
    const char *name;
    uint8_t shift, width;
    enum part_kind kind;
    const char *words; /* for each value or each bit, separated by spaces */
};

/* A gap ends each set. */
static const struct part parts[] = {
    [PERCH_BRANCH_MISPREDICTED] = {"mispredicted", 0, 1, YES_OR_NO, "no yes"},
    [PERCH_BRANCH_PREDICTED] = {"predicted", 1, 1, YES_OR_NO, "no yes"},
    [PERCH_BRANCH_IN_TRANSACTION] = {"in_transaction", 2, 1, YES_OR_NO, "no yes"},
    [PERCH_BRANCH_ABORTED] = {"aborted", 3, 1, YES_OR_NO, "no yes"},
    [PERCH_BRANCH_CYCLES] = {"cycles", 4, 16, NUMBER},
    [PERCH_BRANCH_TYPE] = {"type", 20, 4, ONE_OF,
                           "unknown conditional unconditional indirect call indirect_call return "
                           "syscall sysret conditional_call conditional_return exception_return "
                           "irq system_error no_transaction extended"},
    [PERCH_BRANCH_SPECULATION] = {"speculation", 24, 2, ONE_OF,
                                  "unknown wrong_path not_speculated correct_path"},
    [PERCH_BRANCH_NEW_TYPE] = {"new_type", 26, 4, ONE_OF,
                               "alignment_fault data_fault instruction_fault arch1 arch2 arch3 "
                               "arch4 arch5"},
    [PERCH_BRANCH_PRIVILEGE] = {"privilege", 30, 3, ONE_OF, "unknown user kernel hypervisor"},

    [PERCH_MEMORY_OPERATION] = {"operation", 0, 5, ANY_OF, "n/a load store prefetch execute"},
    [PERCH_MEMORY_LEVEL] = {"level", 5, 14, ANY_OF,
                            "n/a hit miss l1 fill_buffer l2 l3 local_ram remote_ram1 remote_ram2 "
                            "remote_cache1 remote_cache2 io uncached"},
    [PERCH_MEMORY_SNOOP] = {"snoop", 19, 5, ANY_OF, "n/a none hit miss hit_modified"},
    [PERCH_MEMORY_LOCK] = {"lock", 24, 2, ANY_OF, "n/a locked"},
    [PERCH_MEMORY_TLB] = {"tlb", 26, 7, ANY_OF, "n/a hit miss l1 l2 walker os"},
    [PERCH_MEMORY_LEVEL_NUMBER] = {"level_number", 33, 4, ONE_OF,
                                   "unknown l1 l2 l3 l4 l2_miss_buffer memory_side_cache l0 "
                                   "uncached cxl io any_cache fill_buffer ram pmem n/a"},
    [PERCH_MEMORY_REMOTE] = {"remote", 37, 1, YES_OR_NO, "no yes"},
    [PERCH_MEMORY_SNOOP_EXTRA] = {"snoop_extra", 38, 2, ANY_OF, "forward peer"},
    [PERCH_MEMORY_BLOCKED] = {"blocked", 40, 3, ANY_OF, "n/a data address"},
    [PERCH_MEMORY_HOPS] = {"hops", 43, 3, ONE_OF,
                           "unknown other_core other_node other_socket other_board"},
    [PERCH_MEMORY_REGION] = {"region", 46, 5, ONE_OF,
                             "n/a reserved local_shared_cache local_private_cache other_io "
                             "other_shared_cache other_private_cache mmio memory0 memory1 memory2 "
                             "memory3 memory4 memory5 memory6 memory7"},

    [PERCH_TRANSACTION_FLAGS] = {"flags", 0, 8, ANY_OF,
                                 "elision transaction synchronous asynchronous retry conflict "
                                 "write_capacity read_capacity"},
    [PERCH_TRANSACTION_ABORT_CODE] = {"code", 32, 32, NUMBER},
    {0},
};

static const struct part *find_part(perch_part part) {
    return &parts[MIN((size_t)part, COUNT_OF(parts) - 1)];
}

uint32_t perch_part_value(perch_part part, uint64_t word) {
    const struct part *found = find_part(part);
    return (uint32_t)(word >> found->shift & ((UINT64_C(1) << found->width) - 1));
}

char *perch_part_format(perch_part part, uint64_t word, char text[PERCH_PART_TEXT_SIZE]) {
    const struct part *found = find_part(part);
    uint32_t value = perch_part_value(part, word);
    const char *words = found->words;
    struct span next;
    int length = 0;
    text[0] = '\0';
    for (uint32_t i = 0; text_next_item(&words, ' ', &next); i++)
        if (found->kind == ANY_OF ? value >> i & 1 : value == i)
            length += snprintf(text + length, PERCH_PART_TEXT_SIZE - length, "%s%.*s",
                               length ? " " : "", (int)next.length, next.start);
    if (!length && found->kind != ANY_OF)
        snprintf(text, PERCH_PART_TEXT_SIZE, "%u", value);
    return text;
}

static void describe_part(struct describer *describer, perch_part part, uint64_t word) {
    char text[PERCH_PART_TEXT_SIZE];
    const struct part *found = find_part(part);
    uint32_t value = perch_part_value(part, word);
    if (found->kind == NUMBER)
        describe_number(describer, found->name, value, DECIMAL);
    else if (found->kind == YES_OR_NO)
        describe_bool(describer, found->name, value);
    else if (found->kind == ONE_OF)
        describe_text(describer, found->name, perch_part_format(part, word, text));
    else
        describe_bits(describer, found->name, value, found->words);
}

void describe_parts(struct describer *describer, const char *name, uint64_t word,
                    enum part_set set) {
    if (name)
        describe_begin_group(describer, name);
    for (perch_part part = (perch_part)set; parts[part].name; part++)
        if (perch_part_value(part, word))
            describe_part(describer, part, word);
    if (name)
        describe_end_group(describer);
}
