#include "perfdata/nodes.h"

#include <errno.h>

const perch_node *perch_node_member(const perch_node *node, const char *name) {
    for (const perch_node *member = node ? node->first : NULL; member; member = member->next)
        if (member->name && text_equal(member->name, name))
            return member;
    return NULL;
}

uint64_t member_number(const perch_node *node, const char *name) {
    const perch_node *member = perch_node_member(node, name);
    return member ? member->number : 0;
}

static bool is_struct(const struct member *members) {
    return members->name || members->kind == MEMBER_END;
}

static perch_node_kind node_kind(const struct member *member) {
    if (member->kind >= MEMBER_LIST32)
        return PERCH_NODE_LIST;
    if (member->kind == MEMBER_BYTES)
        return PERCH_NODE_BYTES;
    return member->kind >= MEMBER_TEXT ? PERCH_NODE_TEXT : PERCH_NODE_NUMBER;
}

/* Decoding. Each function returns NULL when the bytes or the memory run out. */

struct parse {
    struct cursor bytes;
    uint64_t cpu_count;
    struct arena *arena;
    uint32_t version;
};

static perch_node *decode_members(struct parse *parse, const struct member *members);

static perch_node *decode_items(struct parse *parse, const struct member *list, uint64_t count,
                                perch_node *node) {
    const perch_node **link = &node->first;
    for (; list->kind == MEMBER_REST ? cursor_left(&parse->bytes) : count; count--) {
        perch_node *item = decode_members(parse, list->item);
        if (!item)
            return NULL;
        *link = item;
        link = &item->next;
    }
    return node;
}

static perch_node *decode_into(struct parse *parse, const struct member *member, perch_node *node) {
    struct cursor *bytes = &parse->bytes;
    switch (member->kind) {
    case MEMBER_U8:
        node->number = cursor_u8(bytes);
        return node;
    case MEMBER_U32:
        node->number = cursor_u32(bytes);
        return node;
    case MEMBER_U64:
        node->number = cursor_u64(bytes);
        return node;
    case MEMBER_TEXT: {
        struct span text = cursor_counted_text(bytes);
        node->text = arena_text(parse->arena, text.start, text.length);
        return node->text ? node : NULL;
    }
    case MEMBER_C_STRING:
        node->text = cursor_string(bytes);
        return node;
    case MEMBER_BYTES:
        node->number = cursor_u32(bytes);
        node->text = (const char *)cursor_bytes(bytes, node->number);
        return node;
    case MEMBER_LIST32:
        return decode_items(parse, member, cursor_u32(bytes), node);
    case MEMBER_LIST64:
        return decode_items(parse, member, cursor_u64(bytes), node);
    case MEMBER_BITMAP:
        return decode_items(parse, member, align_up(cursor_u64(bytes), 64) / 64, node);
    default:
        return decode_items(parse, member, parse->cpu_count, node);
    }
}

static perch_node *decode_member(struct parse *parse, const struct member *member) {
    perch_node *node = arena_new(parse->arena, perch_node, 1);
    if (!node)
        return NULL;
    *node = (perch_node){node_kind(member), member->name};
    return decode_into(parse, member, node) && !parse->bytes.failed ? node : NULL;
}

static perch_node *decode_members(struct parse *parse, const struct member *members) {
    if (!is_struct(members))
        return decode_member(parse, members);
    perch_node *node = arena_new(parse->arena, perch_node, 1);
    if (!node)
        return NULL;
    node->kind = PERCH_NODE_STRUCT;
    const perch_node **link = &node->first;
    for (const struct member *member = members; member->kind; member++) {
        if (member->since > parse->version)
            continue;
        perch_node *part = decode_member(parse, member);
        if (!part && member->optional && parse->bytes.failed) {
            parse->bytes.failed = false;
            break;
        }
        if (!part)
            return NULL;
        *link = part;
        link = &part->next;
    }
    return node;
}

int nodes_decode(const struct member *members, struct cursor bytes, uint64_t cpu_count,
                 struct arena *arena, const perch_node **root) {
    struct parse parse = {bytes, cpu_count, arena};
    parse.version = cursor_u32(&bytes);
    *root = decode_members(&parse, members);
    if (*root)
        return 0;
    return parse.bytes.failed ? -EBADMSG : -ENOMEM;
}

/* Encoding */

static bool encode_list(const struct member *list, const perch_node *node, struct out *out) {
    uint64_t count = 0;
    for (const perch_node *item = node->first; item; item = item->next)
        count++;
    if (list->kind == MEMBER_LIST32)
        out_u32(out, (uint32_t)count);
    else if (list->kind == MEMBER_LIST64)
        out_u64(out, count);
    else if (list->kind == MEMBER_BITMAP)
        out_u64(out, count * 64);

    for (const perch_node *item = node->first; item; item = item->next)
        if (!nodes_encode(list->item, item, out))
            return false;
    return true;
}

static bool encode_member(const struct member *member, const perch_node *node, struct out *out) {
    if (!node || node->kind != node_kind(member) || (node->kind == PERCH_NODE_TEXT && !node->text))
        return false;
    switch (member->kind) {
    case MEMBER_U8:
        out_char(out, (char)node->number);
        return node->number <= UINT8_MAX;
    case MEMBER_U32:
        out_u32(out, (uint32_t)node->number);
        return node->number <= UINT32_MAX;
    case MEMBER_U64:
        out_u64(out, node->number);
        return true;
    case MEMBER_TEXT:
        out_counted_text(out, node->text);
        return true;
    case MEMBER_C_STRING:
        out_bytes(out, node->text, strlen(node->text) + 1);
        return true;
    case MEMBER_BYTES:
        out_u32(out, (uint32_t)node->number);
        out_bytes(out, node->text, node->number);
        return node->number <= UINT32_MAX;
    default:
        return encode_list(member, node, out);
    }
}

bool nodes_encode(const struct member *members, const perch_node *root, struct out *out) {
    if (!is_struct(members))
        return encode_member(members, root, out);
    if (!root || root->kind != PERCH_NODE_STRUCT)
        return false;
    const perch_node *part = root->first;
    for (const struct member *member = members; member->kind; member++) {
        if (!part && member->optional)
            return true;
        if (member->since && !perch_node_member(root, member->name))
            continue;
        if (!encode_member(member, part, out))
            return false;
        part = part->next;
    }
    return !part;
}
