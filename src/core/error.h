/* Errors below the binding. A function that fails records why on its thread and returns -1 or
 * NULL; the binding turns the record into a Python exception. */
#ifndef TP_CORE_ERROR_H
#define TP_CORE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
  TP_ERROR_VALUE,
  TP_ERROR_TYPE,
  TP_ERROR_INDEX,
  TP_ERROR_MEMORY,
  TP_ERROR_DEVICE,
  TP_ERROR_LOST,
  TP_ERROR_INTERRUPTED, /* by an interrupt check (interrupt.h), which knows why */
  TP_ERROR_KIND_COUNT,
} TpErrorKind;

/* A saved error, which can pass from the GL thread to whoever reads the result. */
typedef struct TpFailure TpFailure;

void tp_record(TpErrorKind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
void tp_record_failure(const TpFailure *failure);

/* These record an error on this thread and give -1. They are macros so that analysers see that. */
#define tp_fail(...) (tp_record(__VA_ARGS__), tp_failed())
#define tp_fail_with(failure) (tp_record_failure(failure), tp_failed())
#define tp_fail_no_memory() tp_fail(TP_ERROR_MEMORY, "out of host memory")
static inline int tp_failed(void) { return -1; }

TpErrorKind tp_error_kind(void);
const char *tp_error_message(void);

/* A copy of this thread's error, which the caller releases. Never NULL. */
TpFailure *tp_failure_capture(void);
void tp_failure_release(TpFailure *failure);

/* Notes that this thread's error has reached the user. */
void tp_error_mark_reported(void);
/* Whether this error, or a later one of its kind, has reached the user. */
bool tp_failure_was_reported(const TpFailure *failure);

/* Zeroed memory for free(), or NULL with the error recorded. */
void *tp_allocate(size_t bytes);

#endif
