/* The files of a folder, mapped into memory. */
#ifndef LLM_FILES_H
#define LLM_FILES_H

#include "support.h"

/* A dangling link exists, so that an unfinished download is not taken for a file left out. */
bool file_exists(const char *folder, const char *name);
bool map_file(const char *folder, const char *name, span *contents);
void unmap_file(span contents);

#endif
