/* Writing compact JSON. Each value takes its key, which is NULL in an array and at the top. */
#pragma once

#include "base/out.h"

struct json {
    struct out *out;
    bool needs_comma;
};

/* Starts a value that the caller writes to json->out itself. */
void json_key(struct json *json, const char *key);

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* A NULL text leaves out a member of an object, and is null in an array. */
void json_string(struct json *json, const char *key, const char *text);
void json_text(struct json *json, const char *key, const char *text, size_t size);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
void json_fixed(struct json *json, const char *key, double value, unsigned decimals);
void json_bool(struct json *json, const char *key, bool value);

/* Ends a document, or one line of JSON Lines. */
void json_end_line(struct json *json);
