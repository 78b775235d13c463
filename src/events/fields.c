#include "events/fields.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

#include "elf/symtab.h"

#define ARGUMENTS(type, a, b, c, d, e, f)                                                          \
    "arg0=" a ":" type " arg1=" b ":" type " arg2=" c ":" type " arg3=" d ":" type " arg4=" e      \
    ":" type " arg5=" f ":" type
#define X86_64(type) ARGUMENTS(type, "%di", "%si", "%dx", "%cx", "%r8", "%r9")
#define AARCH64(type) ARGUMENTS(type, "%x0", "%x1", "%x2", "%x3", "%x4", "%x5")
#define SP " sp=$stack:x64"

const char *fields_at_entry(const struct image *image, bool is_go) {
    switch (image->machine) {
    case EM_X86_64:
        return is_go ? ARGUMENTS("s64", "%ax", "%bx", "%cx", "%di", "%si", "%r8") SP
                     : X86_64("s64") SP;
    case EM_386:
        return ARGUMENTS("s32", "+4(%sp)", "+8(%sp)", "+12(%sp)", "+16(%sp)", "+20(%sp)",
                         "+24(%sp)") SP;
    case EM_AARCH64:
        return AARCH64("s64") SP;
    default:
        return "";
    }
}

const char *fields_at_return(const struct image *image) {
    switch (image->machine) {
    case EM_X86_64:
        return "retval=%ax:s64" SP;
    case EM_386:
        return "retval=%ax:s32" SP;
    case EM_AARCH64:
        return "retval=%x0:s64" SP;
    default:
        return "";
    }
}

const char *fields_of_kprobe(bool on_return) {
#if defined(__x86_64__)
    const char *arguments = X86_64("x64");
#elif defined(__aarch64__)
    const char *arguments = AARCH64("x64");
#else
    const char *arguments = "";
#endif
    return on_return ? "retval=$retval:s64" : arguments;
}

/* USDT */

static bool take(const char **text, const char *prefix) {
    bool has_it = text_starts_with(*text, prefix);
    *text += has_it ? strlen(prefix) : 0;
    return has_it;
}

static bool take_number(const char **text, int64_t *number) {
    const char *digits = *text + (**text == '-' || **text == '+');
    size_t length = strspn(digits, text_starts_with(digits, "0x") ? "x" HEX_DIGITS : "0123456789");
    uint64_t value;
    if (!span_to_number((struct span){digits, length}, &value))
        return false;
    *number = (int64_t)(**text == '-' ? -value : value);
    *text = digits + length;
    return true;
}

/* The kernel knows each register by one name, and the field's type takes its low bytes. */
static const char *take_x86_register(const char **text) {
    static const char *const registers[][2] = {
        {"ax", "rax,eax,ax,al"},       {"bx", "rbx,ebx,bx,bl"},       {"cx", "rcx,ecx,cx,cl"},
        {"dx", "rdx,edx,dx,dl"},       {"si", "rsi,esi,si,sil"},      {"di", "rdi,edi,di,dil"},
        {"bp", "rbp,ebp,bp,bpl"},      {"sp", "rsp,esp,sp,spl"},      {"r8", "r8,r8d,r8w,r8b"},
        {"r9", "r9,r9d,r9w,r9b"},      {"r10", "r10,r10d,r10w,r10b"}, {"r11", "r11,r11d,r11w,r11b"},
        {"r12", "r12,r12d,r12w,r12b"}, {"r13", "r13,r13d,r13w,r13b"}, {"r14", "r14,r14d,r14w,r14b"},
        {"r15", "r15,r15d,r15w,r15b"},
    };
    char name[8];
    if (!take(text, "%"))
        return NULL;
    size_t length = strcspn(*text, ",)");
    snprintf(name, sizeof name, "%.*s", (int)length, *text);
    *text += length;
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        if (text_list_has(registers[i][1], name))
            return registers[i][0];
    return NULL;
}

/* A name that two variables have is none. */
static bool find_variable(const struct image *image, struct span name, uint64_t *vaddr) {
    const char *const tables[] = {".symtab", ".dynsym"};
    size_t found = 0;
    for (size_t t = 0; !found && t < COUNT_OF(tables); t++) {
        if (!image_find_section(image, tables[t]))
            continue;
        const struct elf_table table = elf_table_open(image, tables[t]);
        for (size_t i = 0; i < table.count; i++) {
            const struct elf_symbol symbol = elf_table_get(&table, i);
            if (symbol.type == STT_OBJECT && symbol.section && span_equals(name, symbol.name)) {
                *vaddr = symbol.value;
                found++;
            }
        }
    }
    return found == 1;
}

/* Where an operand is read: the file, and what turns a vaddr into the kernel's "@+" offset. */
struct site {
    const struct image *image;
    uint64_t bias;
};

#define FETCH(argument, ...) (snprintf((argument)->fetch, sizeof(argument)->fetch, __VA_ARGS__) > 0)

/* [N+]NAME[+N](%rip), of which the first number has been taken. */
static bool read_x86_variable(struct site site, const char *text, int64_t displacement,
                              struct usdt_argument *argument) {
    take(&text, "+");
    const struct span name = {text, strcspn(text, "+-(")};
    text += name.length;
    int64_t more = 0;
    take_number(&text, &more);
    uint64_t vaddr;
    return text_equal(text, "(%rip)") && find_variable(site.image, name, &vaddr) &&
           FETCH(argument, "@+%" PRId64,
                 (int64_t)(vaddr + (uint64_t)displacement + (uint64_t)more + site.bias));
}

static bool read_x86_operand(struct site site, const char *text, struct usdt_argument *argument) {
    const char *name;
    int64_t number = 0;
    if ((argument->is_constant = take(&text, "$")))
        return take_number(&text, &number) && !*text && FETCH(argument, "\\%" PRId64, number);
    if (*text == '%')
        return (name = take_x86_register(&text)) && !*text && FETCH(argument, "%%%s", name);
    take_number(&text, &number);
    if (!take(&text, "("))
        return read_x86_variable(site, text, number, argument);
    return (name = take_x86_register(&text)) && text_equal(text, ")") &&
           FETCH(argument, "%+" PRId64 "(%%%s)", number, name);
}

static bool take_aarch64_register(const char **text, char name[static 4]) {
    enum { LINK_REGISTER = 30 };
    int64_t number;
    if (take(text, "sp"))
        return snprintf(name, 4, "sp");
    return (take(text, "x") || take(text, "w")) && take_number(text, &number) && number >= 0 &&
           number <= LINK_REGISTER && snprintf(name, 4, "x%d", (int)number);
}

static bool read_aarch64_operand(const char *text, struct usdt_argument *argument) {
    char name[4];
    int64_t number = 0;
    if ((argument->is_constant = take_number(&text, &number)))
        return !*text && FETCH(argument, "\\%" PRId64, number);
    bool in_memory = take(&text, "[");
    if (!take_aarch64_register(&text, name))
        return false;
    if (!in_memory)
        return !*text && FETCH(argument, "%%%s", name);
    if (take(&text, ",")) {
        text += strspn(text, " #");
        if (!take_number(&text, &number))
            return false;
    }
    return text_equal(text, "]") && FETCH(argument, "%+" PRId64 "(%%%s)", number, name);
}

/* A negative size means a signed number. The oldest notes give none. */
static bool read_argument(struct site site, const char *text, struct usdt_argument *argument) {
    int64_t size = site.image->is_64_bit ? 8 : 4;
    if (strchr(text, '@') && (!take_number(&text, &size) || !take(&text, "@")))
        return false;
    uint64_t bytes = size < 0 ? -(uint64_t)size : (uint64_t)size;
    if (!bytes || bytes > sizeof(uint64_t) || bytes & (bytes - 1))
        return false;
    argument->size = (uint8_t)bytes;
    argument->is_signed = size < 0;
    uint16_t machine = site.image->machine;
    if (machine == EM_AARCH64)
        return read_aarch64_operand(text, argument);
    return (machine == EM_X86_64 || machine == EM_386) && read_x86_operand(site, text, argument);
}

/* Blanks part the arguments, but Arm's assembler also has one in "[sp, 16]". */
static size_t argument_length(const char *text) {
    size_t length = strcspn(text, " [");
    return length + (text[length] == '[' ? strcspn(text + length, "]") : 0) +
           (text[length] == '[' && strchr(text + length, ']'));
}

void usdt_read_arguments(const struct image *image, const struct sdt_note *note, uint64_t offset,
                         struct usdt_argument arguments[MAX_USDT_ARGUMENTS]) {
    enum { MAX_LENGTH = 1024 };
    const struct site site = {image, offset - note->vaddr};
    const char *rest = note->arguments;
    for (size_t i = 0; i < MAX_USDT_ARGUMENTS; i++) {
        char text[MAX_LENGTH];
        rest += strspn(rest, " ");
        size_t length = argument_length(rest);
        snprintf(text, sizeof text, "%.*s", (int)MIN(length, sizeof text), rest);
        rest += length;
        arguments[i] = (struct usdt_argument){0};
        if (!length || length >= sizeof text || !read_argument(site, text, &arguments[i]))
            arguments[i] = (struct usdt_argument){0};
    }
}
