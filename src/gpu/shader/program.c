#include "gpu/shader/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A model needs about a hundred. llvmpipe keeps up to a megabyte of code for each. */
enum { MAX_PROGRAMS = 512 };

typedef struct {
  TpProgram program;
  TpLink age, bucket;
  size_t key_bytes;
  char key[];
} Entry;

void tp_programs_init(TpPrograms *programs) {
  tp_list_init(&programs->ages);
  for (int i = 0; i < TP_PROGRAM_BUCKETS; i++) tp_list_init(&programs->buckets[i]);
}

static void trim(TpPrograms *programs, int count) {
  for (; programs->count > count; programs->count--) {
    Entry *oldest = TP_CONTAINER_OF(tp_list_take_first(&programs->ages), Entry, age);
    tp_list_remove(&oldest->bucket);
    glDeleteProgram(oldest->program.name);
    free(oldest);
  }
}

void tp_programs_clear(TpPrograms *programs) { trim(programs, 0); }

static TpLink *bucket_of(TpPrograms *programs, const unsigned char *key, size_t key_bytes) {
  uint32_t hash = 2166136261U; /* FNV-1a */
  for (size_t i = 0; i < key_bytes; i++) hash = (hash ^ key[i]) * 16777619U;
  return &programs->buckets[hash % TP_PROGRAM_BUCKETS];
}

const TpProgram *tp_programs_find(TpPrograms *programs, const void *key, size_t key_bytes) {
  TpLink *bucket = bucket_of(programs, key, key_bytes);
  for (TpLink *link = bucket->next; link != bucket; link = link->next) {
    Entry *entry = TP_CONTAINER_OF(link, Entry, bucket);
    if (entry->key_bytes != key_bytes || memcmp(entry->key, key, key_bytes) != 0) continue;
    tp_list_remove(&entry->age);
    tp_list_append(&programs->ages, &entry->age);
    return &entry->program;
  }
  return NULL;
}

/* Mesa's logs begin "0:LINE(column)" and NVIDIA's "0(LINE)". */
static int fail_to_compile(const char *log, const char *source) {
  long line = log[0] && log[1] ? strtol(log + 2, NULL, 10) : 0;
  const char *text = line > 0 ? source : "";
  for (long passed = 1; passed < line && strchr(text, '\n'); passed++)
    text = strchr(text, '\n') + 1;
  return tp_fail(TP_ERROR_DEVICE, "the driver rejected a shader:\n%s\nline %ld: %.*s", log, line,
                 (int)strcspn(text, "\n"), text);
}

static int attach(GLuint program, GLenum stage, const char *source) {
  GLuint shader = glCreateShader(stage);
  GLint compiled = GL_FALSE;
  char log[1024] = "";
  glShaderSource(shader, 1, &source, NULL);
  glCompileShader(shader);
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  if (compiled)
    glAttachShader(program, shader);
  else
    glGetShaderInfoLog(shader, sizeof log, NULL, log);
  glDeleteShader(shader);
  return compiled ? 0 : fail_to_compile(log, source);
}

static int link_program(GLuint program, const char *vertex_source, const char *source) {
  if (vertex_source && attach(program, GL_VERTEX_SHADER, vertex_source) < 0) return -1;
  if (attach(program, vertex_source ? GL_FRAGMENT_SHADER : GL_COMPUTE_SHADER, source) < 0)
    return -1;
  GLint linked = GL_FALSE;
  glLinkProgram(program);
  glGetProgramiv(program, GL_LINK_STATUS, &linked);
  if (!linked) {
    char log[1024] = "";
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    return tp_fail(TP_ERROR_DEVICE, "the driver could not link a shader:\n%s", log);
  }
  /* ES 3.0 has no `layout(binding)`, so the samplers' units are set here. */
  glUseProgram(program);
  for (int unit = 1; unit < TP_MAX_SOURCES; unit++) {
    char name[24];
    snprintf(name, sizeof name, "source%d", unit);
    glUniform1i(glGetUniformLocation(program, name), unit);
  }
  return 0;
}

const TpProgram *tp_programs_add(TpPrograms *programs, const void *key, size_t key_bytes,
                                 const char *vertex_source, const char *source) {
  Entry *entry = tp_allocate(sizeof *entry + key_bytes);
  if (!entry) return NULL;
  GLuint name = glCreateProgram();
  if (link_program(name, vertex_source, source) < 0) {
    glDeleteProgram(name);
    free(entry);
    return NULL;
  }
  entry->program = (TpProgram){name, glGetUniformLocation(name, "params")};
  entry->key_bytes = key_bytes;
  memcpy(entry->key, key, key_bytes);
  trim(programs, MAX_PROGRAMS - 1);
  tp_list_append(&programs->ages, &entry->age);
  tp_list_append(bucket_of(programs, key, key_bytes), &entry->bucket);
  programs->count++;
  return &entry->program;
}
