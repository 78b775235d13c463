/* The features that a header keeps as they are. */
#pragma once

#include "perfdata/header.h"

/* Copies a section in. One that contradicts its layout is kept as bytes, and is a failure. */
int feature_store(perch_header *header, unsigned number, struct cursor bytes,
                  const perch_listener *listener, perch_error *error);

/* Appends a feature in the byte order of `out`. Returns false, with nothing appended, if that takes
 * a layout which is not known. */
bool feature_encode(const perch_header *header, const perch_feature *feature, struct out *out);
