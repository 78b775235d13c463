#include <perch/common.h>

const char *perch_version(void) {
    return PERCH_VERSION;
}
