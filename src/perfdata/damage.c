#include "perfdata/damage.h"

#include "base/error.h"

int damage_report(struct damage *damage, const perch_error *cause, perch_error *error) {
    bool can_go_on = cause->reason == PERCH_DAMAGED || cause->reason == PERCH_UNSUPPORTED;
    bool is_first = !damage->found;
    damage->found = true;
    if (damage->strict || !can_go_on) {
        if (error)
            *error = *cause;
        return cause->code;
    }
    /* Further damage is mostly a consequence of the first. */
    if (is_first)
        notify(damage->listener, "%s: %s; using all that is whole", damage->name, cause->message);
    return 0;
}
