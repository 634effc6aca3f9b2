#ifndef TILEGYM_BASE_CLOCK_H
#define TILEGYM_BASE_CLOCK_H

/* On a clock that never steps. */
double tgi_seconds(void);

#endif
