/* The blocks of tgh_share, which a worker maps at the addresses that they have in its parent. */
#ifndef TILEGYM_HARNESS_POOL_WINDOWS_SHARES_H
#define TILEGYM_HARNESS_POOL_WINDOWS_SHARES_H

/* What a worker needs to find them. */
const char *tgh_shares_name(void);
/* Maps all that the parent has. Gives the last that it made, or NULL on failure. */
void *tgh_join_shares(const char *name);

#endif
