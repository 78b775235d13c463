/* The kernel's extensions of %p that show bytes: addresses, UUIDs, bit masks and dumps. */
#include "tracepoint/program.h"
#include "tracepoint/value.h"

enum { MAC_SIZE = 6, DUMP_LIMIT = 64 };

/* Linux's, whatever system reads the recording. */
enum { FAMILY_IPV4 = 2, FAMILY_IPV6 = 10 };

bool is_pointee_extension(const char *extension) {
    if (extension[0] == 'I' || extension[0] == 'i')
        return extension[1] && strchr("46S", extension[1]);
    return extension[0] && strchr("MmUhb", extension[0]);
}

static void reverse(uint8_t *bytes, size_t size) {
    for (size_t low = 0, high = size - 1; low < high; low++, high--) {
        uint8_t byte = bytes[low];
        bytes[low] = bytes[high];
        bytes[high] = byte;
    }
}

static void print_ipv4(const char *extension, struct cursor *bytes, struct out *out) {
    uint8_t address[IPV4_SIZE];
    cursor_copy(bytes, address, sizeof address);
    if (strchr(extension, 'l') || (strchr(extension, 'h') && !bytes->big_endian))
        reverse(address, sizeof address);
    for (size_t i = 0; i < sizeof address && !bytes->failed; i++) {
        out_text(out, i ? "." : "");
        out_decimal_padded(out, address[i], extension[0] == 'i' ? 3 : 0, '0');
    }
}

static void print_ipv6(const char *extension, struct cursor *bytes, struct out *out) {
    const uint8_t *address = cursor_bytes(bytes, IPV6_SIZE);
    if (address && extension[0] == 'I' && strchr(extension, 'c')) {
        write_ip_address(out, address, IPV6_SIZE);
        return;
    }
    for (size_t i = 0; address && i < IPV6_SIZE; i += 2) {
        out_text(out, i && extension[0] == 'I' ? ":" : "");
        write_hex_bytes(out, address + i, 2, "");
    }
}

static void print_socket_address(const char *extension, struct cursor *bytes, struct out *out) {
    bool with_port = strchr(extension, 'p');
    uint16_t family = cursor_u16(bytes);
    struct cursor port = cursor_slice(bytes, sizeof(uint16_t));
    port.big_endian = true;
    if (family == FAMILY_IPV4) {
        print_ipv4(extension, bytes, out);
    } else if (family == FAMILY_IPV6) {
        cursor_skip(bytes, sizeof(uint32_t)); /* the flow label */
        out_text(out, with_port ? "[" : "");
        print_ipv6(extension, bytes, out);
        out_text(out, with_port ? "]" : "");
    } else {
        return;
    }
    if (with_port) {
        out_char(out, ':');
        out_decimal(out, cursor_u16(&port));
    }
}

static void print_mac(const char *extension, struct cursor *bytes, struct out *out) {
    uint8_t address[MAC_SIZE];
    cursor_copy(bytes, address, sizeof address);
    if (extension[1] == 'R')
        reverse(address, sizeof address);
    const char *separator = extension[0] == 'm' ? "" : extension[1] == 'F' ? "-" : ":";
    if (!bytes->failed)
        write_hex_bytes(out, address, sizeof address, separator);
}

static void print_uuid(const char *extension, struct cursor *bytes, struct out *out) {
    uint8_t uuid[UUID_SIZE];
    cursor_copy(bytes, uuid, sizeof uuid);
    if (extension[1] == 'l' || extension[1] == 'L') {
        reverse(uuid, 4);
        reverse(uuid + 4, 2);
        reverse(uuid + 6, 2);
    }
    if (!bytes->failed)
        write_uuid(out, uuid, extension[1] == 'B' || extension[1] == 'L');
}

static void print_dump(const char *extension, size_t size, struct cursor *bytes, struct out *out) {
    static const char *const separators[] = {['C'] = ":", ['D'] = "-", ['N'] = "", ['z'] = NULL};
    const char *separator = separators[(uint8_t)extension[1]];
    const uint8_t *dumped = cursor_bytes(bytes, size);
    if (dumped)
        write_hex_bytes(out, dumped, size, separator ? separator : " ");
}

bool print_pointee(const char *extension, int width, struct cursor bytes, unsigned long_size,
                   struct out *out) {
    size_t bit_count = MIN((size_t)width, bytes.size * 8);
    if (extension[0] == 'M' || extension[0] == 'm')
        print_mac(extension, &bytes, out);
    else if (extension[0] == 'U')
        print_uuid(extension, &bytes, out);
    else if (extension[0] == 'h')
        print_dump(extension, (size_t)MIN(width, DUMP_LIMIT), &bytes, out);
    else if (extension[0] == 'b' && extension[1] == 'l')
        print_bit_ranges(bytes, bit_count, long_size, out);
    else if (extension[0] == 'b')
        print_bitmask(bytes, bit_count, long_size, out);
    else if (extension[1] == '4')
        print_ipv4(extension, &bytes, out);
    else if (extension[1] == '6')
        print_ipv6(extension, &bytes, out);
    else
        print_socket_address(extension, &bytes, out);
    return !bytes.failed;
}
