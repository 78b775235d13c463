/* What stacks are made of: addresses that mean the same in every process. */
#pragma once

#include <perch/samples.h>
#include <stdatomic.h>

#include "base/table.h"
#include "binary/binary.h"

enum location_flag {
    LOCATION_KERNEL = 1,
    LOCATION_RETURN = 2, /* a return address, so the call lies just before it */
    LOCATION_MARK = 4,   /* no code: the offset is one of the marks below */
};

enum mark { MARK_CUT, MARK_OFF_CPU, MARK_PREEMPTED, MARK_RUNNABLE, MARK_WOKEN };

#define WOKEN_BY_MARK "[woken by]"

struct location_key {
    uint64_t offset;
    uint32_t binary; /* its index, or NO_ID for an address that is not mapped */
    uint32_t version : 28, flags : 4;
};

/* It never moves. */
struct location {
    struct location_key key;
    struct binary *binary;
    uint32_t id; /* from 0, in order of first appearance */
    uint32_t frame_count;
    const char *mangled;               /* its outermost function's symbol, if that is mangled */
    unsigned matches;                  /* MATCHES_* */
    const perch_frame *_Atomic frames; /* innermost first; NULL until it is named */
};

/* A parent's id is less than its children's. A cut stack has MARK_CUT at its root. */
struct stack_node {
    struct stack_key {
        uint32_t parent; /* NO_ID at the root */
        uint32_t location;
    } key;
    uint64_t samples; /* those delivered with exactly this stack */
};
