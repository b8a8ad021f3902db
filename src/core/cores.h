/* How much of the CPU the engine may spend to save time. */
#ifndef TP_CORE_CORES_H
#define TP_CORE_CORES_H

#include <stdint.h>

/* The cores that the process may run on. */
int tp_core_count(void);
/* How long a thread polls for something before it sleeps. */
int64_t tp_spin_ns(void);

#endif
