/* A growing string. After a failed allocation it ignores appends, so only the end checks. */
#ifndef TP_GPU_SHADER_TEXT_H
#define TP_GPU_SHADER_TEXT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char *data; /* for free() */
  size_t length, capacity;
  bool failed;
} TpText;

void tp_text_add(TpText *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
