#include "core/interrupt.h"

static _Thread_local TpInterruptCheck *thread_check;
static _Thread_local int64_t due_ns;

void tp_interrupt_set_check(TpInterruptCheck *check) {
  thread_check = check;
  if (check) due_ns = tp_now_ns() + TP_INTERRUPT_SLICE_NS;
}

int tp_interrupt_poll(void) {
  TpInterruptCheck *check = thread_check;
  if (!check || tp_now_ns() < due_ns) return 0;
  thread_check = NULL;
  if (check() < 0) return -1;
  tp_interrupt_set_check(check);
  return 0;
}
