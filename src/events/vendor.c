#include "events/vendor.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>

/* Linking the library would relocate its tables, some 40,000 pointers, at every start. */
static struct {
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
    bool is_ready;
} pfm;

static void load_library(void) {
    void *handle = dlopen("libpfm.so.4", RTLD_NOW);
    if (!handle)
        return;
    pfm.initialize = dlsym(handle, "pfm_initialize");
    pfm.get_pmu_info = dlsym(handle, "pfm_get_pmu_info");
    pfm.get_event_info = dlsym(handle, "pfm_get_event_info");
    pfm.get_event_attr_info = dlsym(handle, "pfm_get_event_attr_info");
    pfm.get_event_next = dlsym(handle, "pfm_get_event_next");
    pfm.get_os_event_encoding = dlsym(handle, "pfm_get_os_event_encoding");
    pfm.is_ready = pfm.initialize() == PFM_SUCCESS;
}

static bool start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    return pfm.is_ready;
}

/* libpfm4 also has the kernel's generic events, under names that perf does not know. */
static bool is_vendors(pfm_pmu_t number) {
    pfm_pmu_info_t pmu = {.size = sizeof pmu};
    return pfm.get_pmu_info(number, &pmu) == PFM_SUCCESS && pmu.is_present &&
           pmu.type != PFM_PMU_TYPE_OS_GENERIC;
}

bool vendor_encode(const char *name, struct vendor_code *code) {
    if (!start())
        return false;
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    int status = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    *code = (struct vendor_code){attr.type, attr.config, attr.config1, attr.config2};

    pfm_event_info_t event = {.size = sizeof event};
    return status == PFM_SUCCESS &&
           pfm.get_event_info(request.idx, PFM_OS_NONE, &event) == PFM_SUCCESS &&
           is_vendors(event.pmu);
}

static bool visit_event(int index, vendor_visitor *visit, void *context) {
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return true;
    bool has_masks = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        char name[256];
        snprintf(name, sizeof name, "%s.%s", event.name, mask.name);
        if (!visit(context, name, mask.desc))
            return false;
        has_masks = true;
    }
    return has_masks || visit(context, event.name, event.desc);
}

bool vendor_each(vendor_visitor *visit, void *context) {
    if (!start())
        return true;
    for (pfm_pmu_t number = PFM_PMU_NONE; number < PFM_PMU_MAX; number++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (!is_vendors(number) || pfm.get_pmu_info(number, &pmu) != PFM_SUCCESS)
            continue;
        for (int index = pmu.first_event; index >= 0; index = pfm.get_event_next(index))
            if (!visit_event(index, visit, context))
                return false;
    }
    return true;
}
