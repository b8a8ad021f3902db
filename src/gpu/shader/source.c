#include "gpu/shader/source.h"

#include <stdlib.h>
#include <string.h>

#include "glsl_sources.h"
#include "gpu/memory/work.h"
#include "gpu/shader/library.h"
#include "gpu/shader/listing.h"

enum {
  /* Far fewer than the cache holds. */
  MAX_UNFINISHED = 64,
  POLL_NS = 200000,
};

typedef struct {
  size_t length;
  char bytes[256 + TP_MAX_DEFINES * sizeof(TpDefine) + TP_MAX_STEPS * sizeof(TpStep) +
             TP_MAX_INPUTS * sizeof(int16_t[6]) + TP_MAX_CUSTOM_CALLS * sizeof(TpCustomCall)];
} Key;

static void key_add(Key *key, const void *bytes, size_t length) {
  memcpy(key->bytes + key->length, bytes, length);
  key->length += length;
}

static void key_add_number(Key *key, int number) {
  int16_t narrow = (int16_t)number;
  key_add(key, &narrow, sizeof narrow);
}

/* The log2 of a layered texture's width, which is a constant of the shader, or 0. */
static int layer_width_shift(const TpObject *object) {
  return object->is_layered ? object->shift : 0;
}

static void key_add_object(Key *key, const TpObject *object) {
  key_add_number(key, 4 * layer_width_shift(object) + object->is_buffer + object->is_borrowed);
}

static void key_add_expression(Key *key, const TpLaunch *launch) {
  const TpExpr *expr = launch->expr;
  key_add_number(key, tp_shader_rank(expr));
  key_add_number(key, (int)launch->stride_plan.rows * 2 + expr->has_target);
  key_add_number(key, launch->stride_plan.reuses_texels * 2 + launch->stride_plan.loops_over_lanes);
  key_add_number(key, expr->step_count);
  key_add(key, expr->steps, sizeof *expr->steps * (size_t)expr->step_count);
  for (int i = 0; i < expr->call_count; i++) {
    key_add(key, &expr->calls[i].op->serial, sizeof(int64_t));
    key_add(key, expr->calls[i].operands, sizeof expr->calls[i].operands);
  }
  for (int i = 0; i < expr->input_count; i++) {
    const TpInput *input = &expr->inputs[i];
    key_add_number(key, (int)input->kind * 2 + input->flat);
    key_add_number(key, launch->stride_plan.steps[i] * TP_MAX_SOURCES + launch->input_sources[i]);
    key_add(key, &launch->stride_plan.twins[i], sizeof(TpTwin));
    key_add_number(key, input->first_word);
    key_add_number(key, input->word_count);
  }
}

/* Everything that the text depends on. The parameters' names and places follow from the rest. */
static void build_key(Key *key, const TpLaunch *launch) {
  key->length = 0;
  key_add(key, launch->parts, sizeof launch->parts);
  /* So that a shader which was compiled earlier is printed too. */
  key_add_number(key, launch->gpu->programs->are_printed);
  key_add_number(key, launch->fragment);
  key_add_number(key, launch->reads_words);
  key_add_number(key, launch->group_size);
  key_add_number(key, launch->word_count);
  key_add_number(key, launch->source_count);
  key_add_object(key, launch->output->object);
  for (int i = 0; i < launch->source_count; i++) key_add_object(key, launch->sources[i]->object);
  key_add_number(key, launch->define_count);
  for (int i = 0; i < launch->define_count; i++) {
    const TpDefine *define = &launch->defines[i];
    if (define->text)
      key_add(key, &define->text, sizeof define->text);
    else
      key_add(key, &define->number, sizeof define->number);
  }
  if (launch->expr) key_add_expression(key, launch);
}

static void add_version(TpText *text, const TpCaps *caps) {
  if (caps->es)
    tp_text_add(text, "#version %s es\n", caps->compute ? "310" : "300");
  else
    tp_text_add(text, "#version %s\n", caps->compute ? "430" : "330");
}

static void add_prelude(TpText *text, const TpLaunch *launch) {
  const TpCaps *caps = &launch->gpu->caps;
  add_version(text, caps);
  tp_text_add(text, "#define HAS_ES31 %d\n", caps->compute);
  tp_text_add(text, "#define HAS_FUSED_FMA %d\n", caps->arithmetic.fuses_floats);
  tp_text_add(text, "#define HAS_IEEE_DIVIDE %d\n", caps->arithmetic.divides_floats);
  tp_text_add(text, "#define HAS_EXACT_HALVES %d\n", caps->arithmetic.widens_halves);
  tp_text_add(text, "#define HAS_FUSED_FMA_F64 %d\n", caps->arithmetic.fuses_doubles);
  tp_text_add(text, "#define HAS_DIVIDE_F64 %d\n", caps->arithmetic.divides_doubles);
  tp_text_add(text, "#define HAS_ROUNDING_F64 %d\n", caps->arithmetic.rounds_doubles);
  tp_text_add(text, "#define IS_FRAGMENT %d\n", launch->fragment);
  if (launch->reads_words) tp_text_add(text, "#define READS_WORDS\n");
  tp_text_add(text, "#define OUTPUT_IS_BUFFER %d\n", launch->output->object->is_buffer);
  tp_text_add(text, "#define OUTPUT_WIDTH_SHIFT %d\n", layer_width_shift(launch->output->object));
  tp_text_add(text, "#define GRID_SHIFT %d\n", TP_GRID_SHIFT);
  tp_text_add(text, "#define GROUP_SIZE %d\n", launch->group_size);
  tp_text_add(text, "#define PARAM_VECTORS %d\n", launch->word_count / 4);
  tp_text_add(text, "%s\n", tp_glsl_prelude);
}

static void add_names(TpText *text, const TpLaunch *launch) {
  for (int i = 0; i < launch->define_count; i++) {
    const TpDefine *define = &launch->defines[i];
    if (define->text)
      tp_text_add(text, "#define %s %s\n", define->name, define->text);
    else
      tp_text_add(text, "#define %s %d\n", define->name, define->number);
  }
  for (int i = 0; i < launch->param_count; i++) {
    const TpParam *param = &launch->params[i];
    tp_text_add(text, "#define %s", param->name);
    if (param->first >= 0) tp_text_add(text, "%d", param->first);
    if (param->second >= 0) tp_text_add(text, "_%d", param->second);
    if (param->is_table)
      tp_text_add(text, " %d\n", param->word / 4);
    else
      tp_text_add(text, " params[%d].%c\n", param->word / 4, "xyzw"[param->word % 4]);
  }
}

static const char *source_snippet(const TpLaunch *launch, const TpObject *object) {
  if (object->is_borrowed) return tp_glsl_source_borrowed;
  if (object->is_buffer)
    return launch->reads_words ? tp_glsl_source_buffer_words : tp_glsl_source_buffer;
  return object->is_layered ? tp_glsl_source_layers : tp_glsl_source_texture;
}

static void add_sources(TpText *text, const TpLaunch *launch) {
  int binding = 1;
  for (int i = 0; i < launch->source_count; i++) {
    const TpObject *object = launch->sources[i]->object;
    const TpDefine *names = TP_NAMES({"source", .number = i}, {"binding", .number = binding},
                                     {"width_shift", .number = object->shift});
    tp_text_fill(text, source_snippet(launch, object), names);
    if (launch->reads_words && !object->is_buffer)
      tp_text_fill(text, tp_glsl_source_texture_words, names);
    binding += object->is_buffer;
  }
  if (!launch->picks_sources) return;
  tp_text_add(text, "%s", tp_glsl_fetch_from_begin);
  for (int i = 1; i < launch->source_count; i++)
    tp_text_fill(text, tp_glsl_fetch_from_case, TP_NAMES({"source", .number = i}));
  tp_text_add(text, "%s", tp_glsl_fetch_from_end);
}

static TpProgram *compile(const TpLaunch *launch, const Key *key) {
  TpGpu *gpu = launch->gpu;
  TpText body = {0}, shader = {0}, vertex = {0};
  add_names(&body, launch);
  add_sources(&body, launch);
  tp_text_add(&body, "\n%s\n", tp_glsl_output);
  if (launch->expr) tp_shader_add_expression(&body, launch);
  for (int i = 0; i < launch->part_count; i++) tp_text_add(&body, "\n%s", launch->parts[i]);
  add_prelude(&shader, launch);
  if (launch->expr) tp_shader_add_custom_ops(&shader, launch->expr);
  if (!body.failed) {
    tp_library_link(&shader, body.data);
    tp_text_add(&shader, "\n%s", body.data);
  }
  if (launch->fragment) {
    add_version(&vertex, &gpu->caps);
    tp_text_add(&vertex, "%s", tp_glsl_cover);
  }
  if (gpu->programs->are_printed && !shader.failed) tp_listing_print(launch->name, shader.data);
  TpProgram *program = NULL;
  if (body.failed || shader.failed || vertex.failed) {
    tp_fail_no_memory();
    free(shader.data);
  } else {
    program = tp_programs_add(gpu->programs, key->bytes, key->length, vertex.data, shader.data);
  }
  tp_profile_count(gpu->profile, TP_COUNTER_COMPILES, 1);
  free(body.data);
  free(vertex.data);
  return program;
}

/* Starts the shaders of the work in the queue, which the driver compiles side by side. */
static void compile_ahead(TpGpu *gpu, const Key *awaited) {
  TpPrograms *programs = gpu->programs;
  if (!gpu->caps.compiles_ahead || programs->are_printed || programs->will_be_printed) return;
  for (int64_t wait_ns = 0; programs->unfinished_count < MAX_UNFINISHED;) {
    bool has_rehearsed = tp_work_rehearse(gpu, wait_ns);
    /* Finding it also keeps it in the cache. */
    const TpProgram *program = tp_programs_find(programs, awaited->bytes, awaited->length);
    if (!has_rehearsed && !tp_program_is_compiling(program)) return;
    wait_ns = has_rehearsed ? 0 : POLL_NS;
  }
}

const TpProgram *tp_shader_program(const TpLaunch *launch) {
  TpGpu *gpu = launch->gpu;
  Key key;
  build_key(&key, launch);
  TpProgram *program = tp_programs_find(gpu->programs, key.bytes, key.length);
  if (!program) program = compile(launch, &key);
  if (!program || !program->source || gpu->is_rehearsing) return program;
  compile_ahead(gpu, &key);
  return tp_programs_finish(gpu->programs, program) == 0 ? program : NULL;
}
