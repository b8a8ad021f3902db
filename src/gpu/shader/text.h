/* A growing string. After a failed allocation it ignores appends, so `failed` need only be checked
 * at the end. */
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

/* A name and its replacement. */
typedef struct {
  const char *name;
  const char *text; /* or NULL to use `number` */
  int number;
} TpDefine;

/* Appends a snippet with each `${name}` replaced. The names end with a zeroed entry. */
void tp_text_fill(TpText *text, const char *snippet, const TpDefine *names);
#define TP_NAMES(...) ((const TpDefine[]){__VA_ARGS__, {0}})

#endif
