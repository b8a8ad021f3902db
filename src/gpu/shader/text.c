#include "gpu/shader/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void tp_text_add(TpText *text, const char *format, ...) {
  if (text->failed) return;
  va_list arguments;
  va_start(arguments, format);
  size_t needed = text->length + (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  if (needed > text->capacity) {
    char *grown = realloc(text->data, 2 * needed);
    text->failed = !grown;
    if (!grown) return;
    text->data = grown;
    text->capacity = 2 * needed;
  }
  va_start(arguments, format);
  vsnprintf(text->data + text->length, needed - text->length, format, arguments);
  va_end(arguments);
  text->length = needed - 1;
}
