/* A forked child inherits the driver's state but none of its threads, so it may use no GPU. */
#ifndef TP_CORE_FORK_H
#define TP_CORE_FORK_H

#include <stdbool.h>

/* Comes before any use of a driver. Fails in a child forked after an earlier call. */
int tp_fork_check(void);
bool tp_fork_happened(void);

#endif
