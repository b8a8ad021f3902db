#include "gpu/shader/text.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static void add_value(TpText *text, const TpDefine *names, const char *name, size_t length) {
  while (names->name && (strncmp(names->name, name, length) != 0 || names->name[length])) names++;
  assert(names->name);
  if (names->text)
    tp_text_add(text, "%s", names->text);
  else
    tp_text_add(text, "%d", names->number);
}

void tp_text_fill(TpText *text, const char *snippet, const TpDefine *names) {
  for (const char *mark; (mark = strstr(snippet, "${"));) {
    size_t length = strcspn(mark + 2, "}");
    tp_text_add(text, "%.*s", (int)(mark - snippet), snippet);
    add_value(text, names, mark + 2, length);
    snippet = mark + 2 + length + 1;
  }
  tp_text_add(text, "%s", snippet);
}
