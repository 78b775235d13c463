#include "base/json.h"

#include "base/escape.h"

static void quote(struct out *out, const char *text, size_t size) {
    out_char(out, '"');
    escape_json(out, text, size);
    out_char(out, '"');
}

void json_key(struct json *json, const char *key) {
    if (json->needs_comma)
        out_char(json->out, ',');
    json->needs_comma = true;
    if (key) {
        quote(json->out, key, strlen(key));
        out_char(json->out, ':');
    }
}

static void punctuate(struct json *json, char mark, bool needs_comma) {
    out_char(json->out, mark);
    json->needs_comma = needs_comma;
}

void json_begin_object(struct json *json, const char *key) {
    json_key(json, key);
    punctuate(json, '{', false);
}

void json_end_object(struct json *json) {
    punctuate(json, '}', true);
}

void json_begin_array(struct json *json, const char *key) {
    json_key(json, key);
    punctuate(json, '[', false);
}

void json_end_array(struct json *json) {
    punctuate(json, ']', true);
}

void json_string(struct json *json, const char *key, const char *text) {
    if (text) {
        json_text(json, key, text, strlen(text));
    } else if (!key) {
        json_key(json, NULL);
        out_text(json->out, "null");
    }
}

void json_text(struct json *json, const char *key, const char *text, size_t size) {
    json_key(json, key);
    quote(json->out, text, size);
}

void json_unsigned(struct json *json, const char *key, uint64_t value) {
    json_key(json, key);
    out_decimal(json->out, value);
}

void json_signed(struct json *json, const char *key, int64_t value) {
    json_key(json, key);
    out_signed(json->out, value);
}

void json_fixed(struct json *json, const char *key, double value, unsigned decimals) {
    json_key(json, key);
    out_fixed(json->out, value, 0, decimals);
}

void json_bool(struct json *json, const char *key, bool value) {
    json_key(json, key);
    out_text(json->out, value ? "true" : "false");
}

void json_end_line(struct json *json) {
    punctuate(json, '\n', false);
}
