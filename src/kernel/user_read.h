/* Reading a hardware counter of the calling thread without a system call. */
#pragma once

#include "kernel/counters.h"

/* Whether the CPU's own PMU counts the event. */
bool is_cpu_event(const struct event_spec *spec);

/* Changes the attr of such an event, on an architecture where it has to ask. */
void ask_for_user_reads(struct attr *attr);

/* NULL if the event cannot be read this way. */
struct perf_event_mmap_page *user_page_map(int fd);
void user_page_unmap(struct perf_event_mmap_page *page);

/* Returns false when the kernel has to be asked, as while the event is off the hardware. */
bool user_page_read(const volatile struct perf_event_mmap_page *page, struct tally *tally);
