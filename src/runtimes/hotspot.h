/* HotSpot: the fields of its classes that are needed, and what is remembered of one process. */
#pragma once

#include "base/table.h"
#include "runtimes/runtime.h"

enum hotspot_field {
    /* Every version has these. */
    VM_MAJOR_VERSION,
    CODE_HEAPS,
    CALL_STUB_RETURN,
    ARRAY_LENGTH,
    ARRAY_DATA,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_SHIFT,
    SPACE_LOW,
    SPACE_HIGH,
    BLOB_NAME,
    BLOB_SIZE,
    BLOB_FRAME_SIZE,
    BLOB_FRAME_COMPLETE,
    BLOB_DATA_OFFSET,
    NMETHOD_METHOD,
    NMETHOD_COMPILE_ID,
    NMETHOD_ORIGINAL_PC,
    NMETHOD_PCS_OFFSET,
    PC_OFFSET,
    PC_SCOPE,
    METHOD_CONSTANT_PART,
    METHOD_POOL,
    METHOD_NAME_INDEX,
    METHOD_CODE_SIZE,
    METHOD_FLAGS,
    POOL_HOLDER,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_BODY,

    /* These come and go. */
    BLOB_CODE_BEGIN,
    BLOB_CODE_OFFSET,
    BLOB_MUTABLE_DATA,
    BLOB_RELOCATION_SIZE,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_DEPENDENCIES_OFFSET,
    NMETHOD_SCOPES_BEGIN,
    NMETHOD_SCOPES_OFFSET,
    NMETHOD_METADATA_OFFSET,
    NMETHOD_DEOPT_BEGIN,
    NMETHOD_DEOPT_OFFSET,
    NMETHOD_HANDLE_DEOPT_BEGIN,
    NMETHOD_HANDLE_DEOPT_OFFSET,
    POOL_SOURCE_INDEX,
    CLASS_SOURCE_INDEX,
    HOTSPOT_FIELD_COUNT,
    FIRST_OPTIONAL_FIELD = BLOB_CODE_BEGIN,
};

enum hotspot_type { HEAP_BLOCK, PC_DESCRIPTION, CONSTANT_PART, POOL, HOTSPOT_TYPE_COUNT };

struct hotspot_layout {
    uint64_t version; /* 0 until it has been read */
    struct hotspot_place {
        uint64_t offset; /* or the address of a static field */
        uint8_t size;    /* 0 if this version lacks it */
        bool is_signed;
    } fields[HOTSPOT_FIELD_COUNT];
    uint64_t sizes[HOTSPOT_TYPE_COUNT];
};

/* A table in which the JVM describes itself: the addresses of the variables that lead to its rows
 * and give their stride and columns. */
enum {
    ROWS,
    STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
    FIELD_NAME = TYPE_SIZE,
    FIELD_TYPE,
    IS_STATIC,
    OFFSET,
    ADDRESS,
    TABLE_PARTS
};

/* What is known of one address in generated code. */
struct hotspot_site {
    struct hotspot_site_key {
        uint64_t pc, is_exact;
    } key;
    enum blob_kind { BLOB_NONE, BLOB_COMPILED, BLOB_INTERPRETER, BLOB_STUB } kind;
    uint64_t blob, stamp, checked_age;
    uint64_t frame_size, frame_complete; /* bytes, and the address from which that holds */
    bool is_deoptimised;                 /* so the true pc is at original_pc_offset in the frame */
    int64_t original_pc_offset;
    bool is_entry; /* into Java, from native code */
    uint64_t ip;   /* its managed frames */
};

struct hotspot_method {
    uint64_t key; /* its address */
    uint64_t stamp, checked_age;
    uint64_t number; /* 0 if it is no method */
    uint64_t bytecode, bytecode_size;
    bool has_lines;
    const char *name, *file;
};

struct hotspot {
    uint64_t field_table[TABLE_PARTS], type_table[TABLE_PARTS];
    struct hotspot_layout layout;

    TABLE(struct hotspot_site) sites;
    TABLE(struct hotspot_method) methods;
    uint64_t method_count;
    struct pool strings;
    struct map ips; /* by a method's number and an index in its bytecode */
};

/* hotspot_layout.c */
bool hotspot_find_tables(struct hotspot *hotspot, const struct library *library);

/* The tables are filled in when the library is loaded. Returns false if they lack something. */
bool hotspot_read_layout(struct hotspot *hotspot, struct memory *memory);

static inline bool hotspot_has(const struct hotspot *hotspot, enum hotspot_field field) {
    return hotspot->layout.fields[field].size;
}

/* A field of an object, or 0 if there is no such field. A static one has the object 0. */
uint64_t hotspot_get(const struct hotspot *hotspot, struct memory *memory, uint64_t object,
                     enum hotspot_field field);

/* hotspot_names.c */

/* NULL if the address is not that of a method. It is lent until the next call of this file. */
const struct hotspot_method *hotspot_method(struct hotspot *hotspot, struct memory *memory,
                                            uint64_t address);

/* The managed frame for a place in a method's bytecode. */
uint64_t hotspot_method_ip(struct hotspot *hotspot, struct visit *visit, uint64_t address,
                           int64_t index, uint64_t outer);

/* Those for a place in compiled code, with all that is inlined there. */
uint64_t hotspot_compiled_ip(struct hotspot *hotspot, struct visit *visit,
                             const struct hotspot_site *site, uint64_t code_begin);
void hotspot_forget_methods(struct hotspot *hotspot);
