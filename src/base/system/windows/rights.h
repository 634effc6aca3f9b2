/* Who may write a file, by Windows' lists of access rights. */
#ifndef TILEGYM_BASE_SYSTEM_WINDOWS_RIGHTS_H
#define TILEGYM_BASE_SYSTEM_WINDOWS_RIGHTS_H

#include "base/system/windows/wide.h"

/* These give a security descriptor for LocalFree, or NULL. */

/* For a folder, and all in it, that is only for this user and the administrators. */
void *tgi_private_rights(void);
void *tgi_rights_of(const tgi_wide_path *path);

#endif
