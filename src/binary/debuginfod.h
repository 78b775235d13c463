/* Fetching files by build id from the servers that DEBUGINFOD_URLS names. */
#pragma once

#include "binary/search.h"

enum debuginfod_file { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUG_INFO };

/* Does nothing unless the set asks for it, and the search has an id and no file yet. */
void search_debuginfod(struct search *search, enum debuginfod_file file);
