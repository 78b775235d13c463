#include <elf.h>

#include "events/fields.h"
#include "events/uprobes.h"
#include "fuzz/targets.h"
#include "unwind/returns.h"

/* The input serves as the arguments of a note, in each assembler's syntax. */
void fuzz_usdt_arguments(struct cursor input) {
    AUTO_FREE char *text = fuzz_text(input);
    const struct sdt_note note = {.arguments = text};
    struct usdt_argument arguments[MAX_USDT_ARGUMENTS];
    usdt_read_arguments(&(struct image){.machine = EM_X86_64}, &note, 0, arguments);
    usdt_read_arguments(&(struct image){.machine = EM_AARCH64}, &note, 0, arguments);
}

/* Places every kind of probe in an ELF file: at its notes, on a line, and at a function's returns.
 */
void fuzz_probes(struct cursor input) {
    CLEANUP(probed_file_close)
    struct probed_file file = {.set = binary_set_new(&(struct binary_search){0})};
    file.binary = binary_set_intern(file.set, &(struct binary_key){BINARY_FILE, fuzz_file(input)});
    if (!(file.image = binary_image(file.binary)))
        return;
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_VEC usdt_names names = {0};
    usdt_find(&file, "*", &arena, &names, NULL);

    perch_events events = {0};
    struct event_spec spec = {0};
    usdt_place(&events, &file, "shop", "audit", &spec, NULL);
    uprobe_place(&events, &file, &(perch_event_definition){.function = "guarded.c:11"}, &spec,
                 NULL);
    uprobe_place(&events, &file, &(perch_event_definition){.function = "main", .on_return = true},
                 &spec, NULL);
    arena_free(&events.arena);
    AUTO_VEC vaddr_list returns = {0};
    function_returns(file.binary, file.image->entry, &returns);
}
