/* What can be learned about code that was generated at run time. */
#pragma once

#include "binary/space.h"
#include "unwind/rule.h"

/* The rule at `ip`, from the unwinding record that a jitdump has for this `version` of the code, or
 * else from its instructions. It is slow. Returns false if there are none to be had. */
bool rule_of_generated(const struct arch *arch, const struct mapping *mapping, uint64_t ip,
                       bool is_exact, uint32_t version, struct rule *rule);
