/* Ending a long wait early, as Ctrl-C must. The engine knows nothing of signals: whoever calls a
 * function that blocks may set a callback for its thread, which the wait then polls. */
#ifndef TP_CORE_INTERRUPT_H
#define TP_CORE_INTERRUPT_H

#include "core/util.h"

/* How long a wait may go without polling. */
enum { TP_INTERRUPT_SLICE_NS = 20000000 };

/* Gives -1, with an error recorded, to end the wait. It may use the engine in any way. */
typedef int TpInterruptCheck(void);

/* Sets this thread's check. NULL makes waits uninterruptible. */
void tp_interrupt_set_check(TpInterruptCheck *check);
/* Runs the check, if TP_INTERRUPT_SLICE_NS has passed since the last time. The caller must hold no
 * lock. */
int tp_interrupt_poll(void);

#endif
