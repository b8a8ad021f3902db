/* Ending a long wait early, as Ctrl-C must. The engine knows nothing of signals: whoever calls a
 * function that blocks may lend its thread a check, which the wait then asks now and again. */
#ifndef TP_CORE_INTERRUPT_H
#define TP_CORE_INTERRUPT_H

#include "core/util.h"

/* How long a wait may go without asking. */
enum { TP_INTERRUPT_SLICE_NS = 20000000 };

/* Gives -1, with an error recorded, to end the wait. It may use the engine in any way. */
typedef int TpInterruptCheck(void);

/* For this thread. NULL lets waits run to their end. */
void tp_interrupt_set_check(TpInterruptCheck *check);
/* Asks, if a slice has passed since the last time. The caller must hold no lock. */
int tp_interrupt_poll(void);

#endif
