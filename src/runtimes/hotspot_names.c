/* From HotSpot's methods and compiled code to names, files and lines. */
#include "runtimes/hotspot.h"
#include "runtimes/visit.h"

enum {
    MAX_INLINED = 64,
    MAX_LINE_TABLE_SIZE = 1 << 18,
    MAX_STRINGS = 1 << 18,
    /* Unloading a class and loading another in its place takes more than so many batches. */
    METHOD_CHECK_AGES = 32,
};

/* A stream of bytes in the process, whose length is not known. */
struct stream {
    const struct hotspot *hotspot;
    struct memory *memory;
    uint64_t at;
};

static uint8_t next_byte(struct stream *stream) {
    return (uint8_t)memory_number(stream->memory, stream->at++, 1);
}

/* HotSpot's UNSIGNED5. From JDK 20 it does without the byte 0. */
static uint32_t next_number(struct stream *stream) {
    enum { FIRST_CONTINUED = 192, LONGEST = 5, BITS = 6 };
    uint32_t sum = 0, excess = stream->hotspot->layout.version >= 20;
    for (unsigned i = 0, byte = FIRST_CONTINUED; i < LONGEST && byte >= FIRST_CONTINUED; i++)
        sum += ((byte = next_byte(stream)) - excess) << BITS * i;
    return sum;
}

static uint32_t next_signed(struct stream *stream) {
    uint32_t zigzag = next_number(stream);
    return zigzag >> 1 ^ -(zigzag & 1);
}

/* The table follows the bytecode. Its entries are steps, and are not sorted. */
static uint32_t find_line(const struct hotspot *hotspot, struct memory *memory,
                          const struct hotspot_method *method, uint32_t index) {
    enum { LONG_STEPS = 255 };
    uint64_t start = method->bytecode + method->bytecode_size;
    struct stream table = {hotspot, memory, start};
    uint32_t at = 0, line = 0, best_at = 0, best_line = 0;
    for (uint8_t byte; table.at - start < MAX_LINE_TABLE_SIZE && (byte = next_byte(&table));) {
        at += byte == LONG_STEPS ? next_signed(&table) : byte >> 3;
        line += byte == LONG_STEPS ? next_signed(&table) : byte & 7;
        if (at == index)
            return line;
        if (at < index && at >= best_at) {
            best_at = at;
            best_line = line;
        }
    }
    return best_line;
}

/* Modified UTF-8 has a sequence for each half of a surrogate pair. */
static void join_surrogates(struct out *text) {
    uint8_t *bytes = (uint8_t *)text->bytes;
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++) {
        const uint8_t *at = bytes + i;
        if (text->size - i < 6 || at[0] != 0xed || at[1] >> 4 != 0xa || at[3] != 0xed) {
            bytes[kept++] = *at;
            continue;
        }
        unsigned plane = (at[1] & 15) + 1;
        uint8_t joined[] = {0xf0 | plane >> 2, 0x80 | (plane & 3) << 4 | (at[2] >> 2 & 15),
                            0x80 | (at[2] & 3) << 4 | (at[4] & 15), at[5]};
        memcpy(bytes + kept, joined, sizeof joined);
        kept += sizeof joined;
        i += 5;
    }
    text->size = kept;
}

/* Returns false unless it may be a name. */
static bool add_symbol(const struct hotspot *hotspot, struct memory *memory, uint64_t symbol,
                       struct out *text) {
    enum { MAX_LENGTH = 2048 };
    size_t length = hotspot_get(hotspot, memory, symbol, SYMBOL_LENGTH);
    char *room = length && length <= MAX_LENGTH ? out_room(text, length) : NULL;
    if (!room ||
        !memory_read(memory, symbol + hotspot->layout.fields[SYMBOL_BODY].offset, room, length) ||
        memchr(room, 0, length))
        return false;
    text->size += length;
    join_surrogates(text);
    return true;
}

/* The name of a hidden class, such as a lambda's, ends in an address or a hash. */
static void drop_address(struct out *name) {
    const char *text = out_string(name);
    if (!text)
        return;
    const char *last = path_name(text), *mark = strstr(last, "+0x");
    if (mark)
        name->size = (size_t)(mark - text);
    else if (last > text && *last >= '0' && *last <= '9')
        name->size = (size_t)(last - 1 - text);
}

static uint64_t pool_entry(const struct hotspot *hotspot, struct memory *memory, uint64_t pool,
                           uint64_t index) {
    return index ? memory_word(memory, pool + hotspot->layout.sizes[POOL] + index * WORD) : 0;
}

static const char *keep(struct hotspot *hotspot, struct out *text) {
    return out_string(text) ? pool_text(&hotspot->strings, text->bytes) : NULL;
}

/* A class knows only its file's name. By convention the package is the folder. */
static const char *read_file(struct hotspot *hotspot, struct memory *memory, uint64_t pool,
                             const char *class_name) {
    uint64_t holder = hotspot_get(hotspot, memory, pool, POOL_HOLDER);
    uint64_t index = hotspot_get(hotspot, memory, pool, POOL_SOURCE_INDEX) |
                     hotspot_get(hotspot, memory, holder, CLASS_SOURCE_INDEX);
    AUTO_OUT struct out path = out_to_memory();
    out_bytes(&path, class_name, (size_t)(path_name(class_name) - class_name));
    return index && add_symbol(hotspot, memory, pool_entry(hotspot, memory, pool, index), &path)
               ? keep(hotspot, &path)
               : NULL;
}

struct method_parts {
    uint64_t constant_part, pool, class_name, name;
};

static struct method_parts find_parts(const struct hotspot *hotspot, struct memory *memory,
                                      uint64_t method) {
    struct method_parts parts = {hotspot_get(hotspot, memory, method, METHOD_CONSTANT_PART)};
    parts.pool = hotspot_get(hotspot, memory, parts.constant_part, METHOD_POOL);
    uint64_t holder = hotspot_get(hotspot, memory, parts.pool, POOL_HOLDER);
    parts.class_name = hotspot_get(hotspot, memory, holder, CLASS_NAME);
    parts.name = pool_entry(hotspot, memory, parts.pool,
                            hotspot_get(hotspot, memory, parts.constant_part, METHOD_NAME_INDEX));
    return parts;
}

static void read_method(struct hotspot *hotspot, struct memory *memory, struct method_parts parts,
                        struct hotspot_method *method) {
    enum { HAS_LINES = 1 };
    AUTO_OUT struct out name = out_to_memory();
    method->number = 0;
    if (!add_symbol(hotspot, memory, parts.class_name, &name))
        return;
    drop_address(&name);
    method->file = out_string(&name) ? read_file(hotspot, memory, parts.pool, name.bytes) : NULL;
    for (size_t i = 0; i < name.size; i++)
        if (name.bytes[i] == '/')
            name.bytes[i] = '.';
    out_char(&name, '.');
    if (!add_symbol(hotspot, memory, parts.name, &name) || !(method->name = keep(hotspot, &name)))
        return;
    method->bytecode = parts.constant_part + hotspot->layout.sizes[CONSTANT_PART];
    method->bytecode_size = hotspot_get(hotspot, memory, parts.constant_part, METHOD_CODE_SIZE);
    method->has_lines = hotspot_get(hotspot, memory, parts.constant_part, METHOD_FLAGS) & HAS_LINES;
    method->number = ++hotspot->method_count;
}

void hotspot_forget_methods(struct hotspot *hotspot) {
    table_free(&hotspot->methods);
    map_free(&hotspot->ips);
    pool_free(&hotspot->strings);
    hotspot->strings = (struct pool){0};
}

const struct hotspot_method *hotspot_method(struct hotspot *hotspot, struct memory *memory,
                                            uint64_t address) {
    if (!address || address % WORD)
        return NULL;
    if (hotspot->methods.count >= MAX_REMEMBERED || hotspot->ips.count >= MAX_REMEMBERED ||
        hotspot->strings.count >= MAX_STRINGS)
        hotspot_forget_methods(hotspot);
    uint32_t id = table_intern(&hotspot->methods, &address);
    if (id == NO_ID)
        return NULL;
    struct hotspot_method *method = &hotspot->methods.items[id];
    if (!method->number || memory->age - method->checked_age >= METHOD_CHECK_AGES) {
        struct method_parts parts = find_parts(hotspot, memory, address);
        uint64_t stamp = hash_bytes(&parts, sizeof parts);
        if (stamp != method->stamp && !memory_is_gone(memory))
            read_method(hotspot, memory, parts, method);
        method->stamp = stamp;
        method->checked_age = memory->age;
    }
    return method->number ? method : NULL;
}

uint64_t hotspot_method_ip(struct hotspot *hotspot, struct visit *visit, uint64_t address,
                           int64_t index, uint64_t outer) {
    const struct hotspot_method *method = hotspot_method(hotspot, visit->memory, address);
    if (!method)
        return managed_unread_ip(LANGUAGE_JAVA);
    if (index < 0 || (uint64_t)index >= method->bytecode_size)
        index = 0;
    uint64_t key = hash_word(method->number << 16 | (uint16_t)index, outer << 40);
    uint64_t ip = map_get(&hotspot->ips, key);
    if (ip)
        return ip;
    uint32_t line =
        method->has_lines ? find_line(hotspot, visit->memory, method, (uint32_t)index) : 0;
    ip = managed_ip(visit->names, LANGUAGE_JAVA,
                    (struct name_frame){method->name, method->file, line}, outer);
    map_put(&hotspot->ips, key, ip);
    return ip;
}

/* The debug information of compiled code. */
struct scope_data {
    uint64_t descriptions, description_count, scopes, metadata;
};

static struct scope_data find_scope_data(const struct hotspot *hotspot, struct memory *memory,
                                         uint64_t blob) {
    bool is_apart = hotspot_has(hotspot, NMETHOD_IMMUTABLE_DATA);
    uint64_t base = is_apart ? hotspot_get(hotspot, memory, blob, NMETHOD_IMMUTABLE_DATA) : blob;
    uint64_t start = hotspot_get(hotspot, memory, blob, NMETHOD_PCS_OFFSET);
    uint64_t end = hotspot_get(hotspot, memory, blob,
                               is_apart ? NMETHOD_SCOPES_OFFSET : NMETHOD_DEPENDENCIES_OFFSET);
    struct scope_data data = {
        base + start,
        (uint32_t)(end - start) / hotspot->layout.sizes[PC_DESCRIPTION],
        base + hotspot_get(hotspot, memory, blob, NMETHOD_SCOPES_OFFSET),
        blob + hotspot_get(hotspot, memory, blob, NMETHOD_METADATA_OFFSET),
    };
    if (hotspot_has(hotspot, NMETHOD_SCOPES_BEGIN))
        data.scopes = hotspot_get(hotspot, memory, blob, NMETHOD_SCOPES_BEGIN);
    if (!hotspot_has(hotspot, NMETHOD_METADATA_OFFSET))
        data.metadata = hotspot_get(hotspot, memory, blob, BLOB_MUTABLE_DATA) +
                        hotspot_get(hotspot, memory, blob, BLOB_RELOCATION_SIZE);
    else if (is_apart)
        data.metadata += hotspot_get(hotspot, memory, blob, BLOB_DATA_OFFSET);
    return data;
}

/* The scope of the first description from `offset` on, or 0. Each is for the code before it. */
static uint32_t find_scope(const struct hotspot *hotspot, struct memory *memory,
                           const struct scope_data *data, int64_t offset) {
    uint64_t size = hotspot->layout.sizes[PC_DESCRIPTION], low = 0, high = data->description_count;
    while (low < high) {
        uint64_t middle = (low + high) / 2, description = data->descriptions + middle * size;
        if ((int64_t)hotspot_get(hotspot, memory, description, PC_OFFSET) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == data->description_count)
        return 0;
    return (uint32_t)hotspot_get(hotspot, memory, data->descriptions + low * size, PC_SCOPE);
}

uint64_t hotspot_compiled_ip(struct hotspot *hotspot, struct visit *visit,
                             const struct hotspot_site *site, uint64_t code_begin) {
    struct memory *memory = visit->memory;
    struct scope_data data = find_scope_data(hotspot, memory, site->blob);
    int64_t offset = (int64_t)(site->key.pc + site->key.is_exact - code_begin);
    uint32_t scope =
        site->key.pc < site->frame_complete ? 0 : find_scope(hotspot, memory, &data, offset);
    struct {
        uint64_t method;
        int64_t index;
    } inlined[MAX_INLINED];
    size_t count = 0;
    for (; scope && count < MAX_INLINED; count++) {
        struct stream stream = {hotspot, memory, data.scopes + scope};
        scope = next_number(&stream);
        uint64_t number = next_number(&stream);
        inlined[count].method = memory_word(memory, data.metadata + (number - 1) * WORD);
        inlined[count].index = (int64_t)next_number(&stream) - 1;
    }
    uint64_t own = hotspot_get(hotspot, memory, site->blob, NMETHOD_METHOD), ip = 0;
    if (!count)
        return hotspot_method_ip(hotspot, visit, own, 0, 0);
    if (scope || inlined[count - 1].method != own)
        return managed_unread_ip(LANGUAGE_JAVA);
    while (count--)
        ip = hotspot_method_ip(hotspot, visit, inlined[count].method, inlined[count].index, ip);
    return ip;
}
