#include "gpu/shader/library.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "glsl_sources.h"
#include "gpu/api/device.h"

enum { MAX_NAME_BYTES = 64 };

static int compare_name(const void *name, const void *definition) {
  return strcmp(name, ((const TpGlslDefinition *)definition)->name);
}

static const TpGlslDefinition *find(const char *name) {
  return bsearch(name, tp_glsl_library, TP_GLSL_DEFINITION_COUNT, sizeof *tp_glsl_library,
                 compare_name);
}

const char *tp_library_find(const char *prefix, TpDType dtype) {
  /* A launch may ask for a dozen, and snprintf() would take longer than the search. */
  const char *suffix = tp_dtypes[dtype].short_name;
  size_t length = strlen(prefix), suffix_bytes = strlen(suffix) + 1;
  char name[MAX_NAME_BYTES];
  assert(length + suffix_bytes < sizeof name);
  memcpy(name, prefix, length + 1);
  name[length] = '_';
  memcpy(name + length + 1, suffix, suffix_bytes);
  const TpGlslDefinition *definition = find(name);
  return definition ? definition->name : NULL;
}

const char *tp_library_op(TpOp op, TpDType dtype) {
  /* Every op looks its function up, so hits are cached. */
  static _Atomic(const char *) known[TP_OP_COUNT][TP_DTYPE_COUNT];
  /* A narrow dtype computes in its `arithmetic` dtype, unless it has a function of its own. */
  if (!known[op][dtype]) known[op][dtype] = tp_library_find(tp_ops[op].name, dtype);
  if (!known[op][dtype])
    known[op][dtype] = tp_library_find(tp_ops[op].name, tp_dtypes[dtype].arithmetic);
  return known[op][dtype];
}

bool tp_gpu_has_function(TpOp op, TpDType dtype) { return tp_library_op(op, dtype) != NULL; }

static size_t word_length(const char *code) {
  size_t length = 0;
  while (isalnum((unsigned char)code[length]) || code[length] == '_') length++;
  return length;
}

/* Recurses as deep as the library's own calls go. */
static void link_names(TpText *text, const char *code, bool *linked) {
  while (*code) {
    size_t length = word_length(code);
    if (length == 0) {
      code += strncmp(code, "//", 2) == 0 ? strcspn(code, "\n") : 1;
      continue;
    }
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)length, code);
    code += length;
    const TpGlslDefinition *definition = find(name);
    if (!definition || linked[definition - tp_glsl_library]) continue;
    linked[definition - tp_glsl_library] = true;
    link_names(text, definition->text, linked);
    tp_text_add(text, "%s", definition->text);
  }
}

void tp_library_link(TpText *text, const char *code) {
  bool linked[TP_GLSL_DEFINITION_COUNT] = {false};
  link_names(text, code, linked);
}

const TpPacking *tp_packing(TpDType dtype) {
  static const TpPacking by_size[] = {
      {"uint", "pick_1", "place_1", 16, 4},   {"uint", "pick_2", "place_2", 8, 3},
      {"uint", "pick_4", "place_4", 4, 2},    {"uvec2", "pick_8", "place_8", 2, 1},
      {"uvec4", "pick_16", "place_16", 1, 0},
  };
  return &by_size[tp_log2_up(tp_dtype_size(dtype))];
}

const char *tp_glsl_type(TpDType dtype) {
  static const char *const types[TP_DTYPE_COUNT] = {
      [TP_BOOL] = "bool",      [TP_INT32] = "int",      [TP_UINT32] = "uint",
      [TP_INT64] = "uvec2",    [TP_UINT64] = "uvec2",   [TP_FLOAT32] = "float",
      [TP_FLOAT64] = "double", [TP_COMPLEX64] = "vec2", [TP_COMPLEX128] = "dvec2",
  };
  return types[tp_dtypes[dtype].arithmetic];
}
