#include "gpu/shader/launch.h"

#include <assert.h>
#include <string.h>

#include "glsl_sources.h"
#include "gpu/memory/reduction_scratch.h"
#include "gpu/runtime/pacing.h"
#include "gpu/runtime/state.h"
#include "gpu/shader/barriers.h"
#include "gpu/shader/library.h"
#include "gpu/shader/source.h"

enum {
  /* The words of the parameters that tp_launch_init() adds. prelude.glsl relies on WORD_ZERO being
   * first. */
  WORD_ZERO,
  WORD_OUTPUT_SHIFT,
  WORD_FIRST_TEXEL,
  WORD_END_TEXEL,
  WORD_FIRST_GROUP,
};

/* 32 rows of float32 are a cache line of a transposed input. */
enum { TILE_HEIGHT_SHIFT = 5 };

/* What a shader needs to find a texel of a texture. */
static int position_shift(const TpObject *texture) {
  return texture->is_layered ? texture->layer_shift : texture->shift;
}

static void add_param(TpLaunch *launch, const char *name, int first, int second, int64_t value) {
  assert(launch->word_count < TP_MAX_PARAM_WORDS);
  launch->params[launch->param_count++] =
      (TpParam){name, (int8_t)first, (int8_t)second, .word = (int16_t)launch->word_count};
  launch->words[launch->word_count++] = (int32_t)value;
}

void tp_launch_param(TpLaunch *launch, const char *name, int64_t value) {
  add_param(launch, name, -1, -1, value);
}

static void finish_vector(TpLaunch *launch) {
  while (launch->word_count % 4) launch->words[launch->word_count++] = 0;
}

static void add_table(TpLaunch *launch, const char *name, const void *words, int word_count) {
  finish_vector(launch);
  assert(launch->word_count + word_count <= TP_MAX_PARAM_WORDS);
  launch->params[launch->param_count++] =
      (TpParam){name, -1, -1, true, (int16_t)launch->word_count};
  memcpy(&launch->words[launch->word_count], words, sizeof(int32_t) * (size_t)word_count);
  launch->word_count += word_count;
}

void tp_launch_table(TpLaunch *launch, const char *name, const void *rows, int row_count) {
  add_table(launch, name, rows, 4 * row_count);
}

void tp_launch_define(TpLaunch *launch, const char *name, int number) {
  assert(launch->define_count < TP_MAX_DEFINES);
  launch->defines[launch->define_count++] = (TpDefine){name, NULL, number};
}

void tp_launch_alias(TpLaunch *launch, const char *name, const char *text) {
  assert(text);
  tp_launch_define(launch, name, 0);
  launch->defines[launch->define_count - 1].text = text;
}

void tp_launch_init(TpLaunch *launch, const char *name, TpStorage *output, TpDType dtype) {
  memset(launch, 0, offsetof(TpLaunch, sources));
  launch->gpu = output->gpu;
  launch->name = name;
  launch->output = output;
  launch->group_size = output->gpu->caps.group_size;
  launch->words[launch->word_count++] = 0;
  tp_launch_param(launch, "u_output_shift", position_shift(output->object));
  tp_launch_param(launch, "u_first_texel", 0);
  tp_launch_param(launch, "u_end_texel", 0);
  tp_launch_param(launch, "u_first_group", 0);
  tp_launch_define(launch, "LANES", tp_packing(dtype)->lanes);
  tp_launch_alias(launch, "PLACE", tp_packing(dtype)->place);
}

void tp_launch_part(TpLaunch *launch, const char *glsl) {
  assert(launch->part_count < TP_MAX_PARTS);
  launch->parts[launch->part_count++] = glsl;
}

void tp_launch_arithmetic(TpLaunch *launch, TpDType dtype) {
  tp_launch_alias(launch, "VALUE", tp_glsl_type(dtype));
  tp_launch_alias(launch, "FROM_BITS", tp_library_find("from_bits", dtype));
  tp_launch_alias(launch, "TO_BITS", tp_library_find("to_bits", dtype));
  tp_launch_alias(launch, "PICK", tp_packing(dtype)->pick);
}

void tp_launch_source(TpLaunch *launch, TpStorage *storage) {
  assert(launch->source_count < launch->gpu->info.max_sources);
  const TpObject *object = storage->object;
  /* The last texel, or word if borrowed, that a read of a buffer may reach. */
  int64_t last = (object->offset + storage->bytes - 1) / (object->is_borrowed ? 4 : TP_TEXEL_BYTES);
  add_param(launch, "u_extent", launch->source_count, -1,
            object->is_buffer ? last : position_shift(object));
  if (object->is_borrowed)
    add_param(launch, "u_start", launch->source_count, -1, object->offset / 4);
  launch->sources[launch->source_count++] = storage;
}

static int source_for_input(TpLaunch *launch, int first_shared, TpStorage *storage) {
  int source = first_shared;
  while (source < launch->source_count && launch->sources[source] != storage) source++;
  if (source == launch->source_count) tp_launch_source(launch, storage);
  return source;
}

int64_t tp_reciprocal_of(int64_t divisor) {
  return tp_divide_up((int64_t)1 << (31 + tp_log2_up(divisor)), divisor);
}

void tp_launch_reciprocal(TpLaunch *launch, const char *name, int64_t divisor) {
  tp_launch_param(launch, name, tp_reciprocal_of(divisor));
}

static void add_expression(TpLaunch *launch, const TpExpr *expr, int width) {
  launch->expr = expr;
  launch->width = width;
  tp_launch_define(launch, "WIDTH", width);
  tp_launch_alias(launch, "BITS", tp_packing(tp_expr_dtype(expr))->bits);
  if (expr->word_count) add_table(launch, "u_values", expr->words, expr->word_count);
  int rank = tp_shader_rank(expr);
  for (int axis = 0; axis < rank; axis++) {
    const int32_t *divisors = expr->has_target ? expr->space.strides : expr->space.shape;
    add_param(launch, "u_shape", axis, -1, expr->space.shape[axis]);
    add_param(launch, "u_reciprocal", axis, -1, tp_reciprocal_of(divisors[axis]));
    if (expr->has_target) add_param(launch, "u_target_stride", axis, -1, expr->space.strides[axis]);
  }
  if (expr->has_target) tp_launch_param(launch, "u_target_offset", expr->space.offset);
  if (tp_expr_has_custom_loop(expr))
    tp_launch_param(launch, "u_element_count", tp_view_count(&expr->space));
  int own_sources = launch->source_count;
  for (int i = 0; i < expr->input_count; i++) {
    const TpInput *input = &expr->inputs[i];
    if (input->storage)
      launch->input_sources[i] = (uint8_t)source_for_input(launch, own_sources, input->storage);
    if (input->flat)
      add_param(launch, "u_offset", i, -1, input->offset / tp_packing(input->dtype)->lanes);
    if (input->kind == TP_INPUT_TABLE) add_param(launch, "u_offset", i, -1, input->offset);
    if (!tp_input_is_strided(input)) continue;
    add_param(launch, "u_offset", i, -1, input->offset);
    for (int axis = 0; axis < rank; axis++)
      add_param(launch, "u_stride", i, axis, input->strides[axis]);
  }
}

void tp_launch_expression(TpLaunch *launch, const TpExpr *expr, int width) {
  tp_stride_plan_choose(&launch->stride_plan, expr, width, launch->gpu->caps.skips_branches);
  add_expression(launch, expr, width);
}

void tp_launch_block(TpLaunch *launch, const TpExpr *expr, int rows) {
  const int32_t *last_axes = &expr->space.shape[expr->space.rank - 2];
  launch->block_parts = last_axes[0];
  tp_launch_define(launch, "PARTS", launch->block_parts);
  tp_launch_param(launch, "u_rows", tp_view_size(&expr->space) / last_axes[0] / last_axes[1]);
  tp_stride_plan_for_block(&launch->stride_plan, expr, rows);
  add_expression(launch, expr, rows * launch->block_parts);
}

void tp_launch_scratch(TpLaunch *launch, TpObject *buffer) {
  int binding = 1;
  for (int i = 0; i < launch->source_count; i++) binding += launch->sources[i]->object->is_buffer;
  tp_launch_define(launch, "SCRATCH_BINDING", binding);
  launch->scratch = buffer;
}

int tp_launch_reduction_scratch(TpLaunch *launch) {
  if (launch->gpu->is_rehearsing) {
    tp_launch_scratch(launch, NULL);
    return 0;
  }
  tp_launch_scratch(launch, tp_reduction_scratch_take(launch->gpu->reduction_scratch));
  return launch->scratch ? 0 : -1;
}

static void bind_buffer(GLuint binding, const TpStorage *storage) {
  const TpObject *object = storage->object;
  int64_t unit = object->is_borrowed ? 4 : TP_TEXEL_BYTES;
  glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding, object->name, 0,
                    tp_round_up(object->offset + storage->bytes, unit));
}

static void bind_storages(const TpLaunch *launch) {
  GLuint binding = 1;
  for (int i = 0; i < launch->source_count; i++) {
    const TpStorage *source = launch->sources[i];
    if (source->object->is_buffer)
      bind_buffer(binding++, source);
    else
      tp_bind_texture(launch->gpu, i, tp_object_target(source->object), source->object->name);
  }
  if (launch->scratch) glBindBufferBase(GL_SHADER_STORAGE_BUFFER, binding, launch->scratch->name);
  const TpObject *output = launch->output->object;
  if (output->is_buffer)
    bind_buffer(0, launch->output);
  else if (launch->fragment)
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, output->name, 0);
  else
    tp_bind_image(launch->gpu, output->name, output->is_layered);
}

/* A caller's buffer that stays bound outlives its deletion, and Mesa goes on reading its old
 * storage after the caller has replaced that. */
static void unbind_borrowed(const TpLaunch *launch) {
  GLuint binding = 1;
  for (int i = 0; i < launch->source_count; i++) {
    const TpObject *object = launch->sources[i]->object;
    if (object->is_borrowed) glBindBufferBase(GL_SHADER_STORAGE_BUFFER, binding, 0);
    binding += object->is_buffer;
  }
}

/* A profiled kernel runs alone, so that the time is its own. */
static int64_t start_timing(TpGpu *gpu) {
  if (!gpu->profile) return 0;
  if (gpu->caps.timer_queries)
    glBeginQuery(GL_TIME_ELAPSED, gpu->timer);
  else
    glFinish();
  return tp_now_ns();
}

static int stop_timing(TpGpu *gpu, const char *name, int64_t started_ns) {
  if (!gpu->profile) return 0;
  GLint64 elapsed_ns = 0;
  if (gpu->caps.timer_queries) {
    glEndQuery(GL_TIME_ELAPSED);
    glGetQueryObjecti64v(gpu->timer, GL_QUERY_RESULT, &elapsed_ns);
  } else {
    glFinish();
    elapsed_ns = tp_now_ns() - started_ns;
  }
  return tp_profile_add_kernel(gpu->profile, (TpKernelTime){name, (double)elapsed_ns / 1e6});
}

/* Issues the part [first, end) of a launch, in its own units. */
typedef void Issue(TpLaunch *launch, const TpProgram *program, int64_t first, int64_t end);

/* Issues [first, end) in submissions that end at multiples of `step`. */
static int run(TpLaunch *launch, Issue *issue, int64_t first, int64_t end, int64_t step,
               int64_t work) {
  TpGpu *gpu = launch->gpu;
  finish_vector(launch);
  const TpProgram *program = tp_shader_program(launch);
  if (!program) return -1;
  if (gpu->is_rehearsing) return 0;
  tp_bind_program(gpu, program->name);
  bind_storages(launch);
  tp_barriers_before(launch);
  int64_t started_ns = start_timing(gpu);
  int status = 0;
  while (first < end && status == 0) {
    int64_t stop = tp_min(end, (first / step + 1) * step);
    int64_t units = stop - first;
    status = tp_pacing_admit(gpu, (TpCost){units * work, units * launch->shared_bytes});
    if (status == 0) issue(launch, program, first, stop);
    first = stop;
    if (status == 0 && first < end) status = tp_gpu_end_submission(gpu);
  }
  unbind_borrowed(launch);
  tp_barriers_after(launch);
  tp_pacing_flush_if_idle(gpu);
  if (stop_timing(gpu, launch->name, started_ns) < 0 || status < 0) return -1;
  return tp_gl_check(launch->name);
}

static void send_params(const TpLaunch *launch, const TpProgram *program) {
  glUniform4iv(program->params, launch->word_count / 4, launch->words);
}

static void issue_draw(TpLaunch *launch, const TpProgram *program, int64_t first, int64_t end) {
  int shift = launch->output->object->shift;
  int first_row = (int)(first >> shift);
  int rows = (int)((end - 1) >> shift) - first_row + 1;
  int columns = rows > 1 ? 1 << shift : (int)(end - ((int64_t)first_row << shift));
  launch->words[WORD_FIRST_TEXEL] = (int32_t)first;
  launch->words[WORD_END_TEXEL] = (int32_t)end;
  send_params(launch, program);
  glViewport(0, first_row, columns, rows);
  glDrawArrays(GL_TRIANGLES, 0, 3);
  if (launch->gpu->caps.flushes_each_draw) glFlush();
}

/* Whole rows of the grid, then the rest. */
static void issue_groups(TpLaunch *launch, const TpProgram *program, int64_t first, int64_t end) {
  for (int64_t done = 0; done < end - first;) {
    int64_t width = tp_min(end - first - done, 1 << TP_GRID_SHIFT);
    int64_t height = tp_min((end - first - done) / width, 1 << TP_GRID_SHIFT);
    launch->words[WORD_FIRST_GROUP] = (int32_t)(first + done);
    send_params(launch, program);
    glDispatchCompute((GLuint)width, (GLuint)height, 1);
    done += width * height;
  }
}

static int64_t units_per_submission(const TpLaunch *launch, int64_t work) {
  return tp_pacing_units_per_submission(launch->gpu, (TpCost){work, launch->shared_bytes});
}

int tp_launch_texels(TpLaunch *launch, int64_t first, int64_t end, int64_t work) {
  launch->fragment = launch->gpu->caps.prefer_fragment && !launch->in_place;
  for (int i = 0; i < launch->source_count; i++)
    launch->fragment = launch->fragment && !launch->sources[i]->object->is_buffer;
  tp_launch_part(launch, tp_glsl_each_texel);
  if (launch->fragment) {
    int64_t row = (int64_t)1 << launch->output->object->shift;
    return run(launch, issue_draw, first, end, tp_round_up(units_per_submission(launch, work), row),
               work);
  }
  launch->words[WORD_FIRST_TEXEL] = (int32_t)first;
  launch->words[WORD_END_TEXEL] = (int32_t)end;
  work *= launch->group_size;
  return run(launch, issue_groups, first / launch->group_size,
             tp_divide_up(end, launch->group_size), units_per_submission(launch, work), work);
}

int tp_launch_all(TpLaunch *launch, int64_t work) {
  return tp_launch_texels(launch, 0, tp_divide_up(launch->output->bytes, TP_TEXEL_BYTES), work);
}

int tp_launch_groups(TpLaunch *launch, int64_t groups, int64_t work) {
  return run(launch, issue_groups, 0, groups, units_per_submission(launch, work), work);
}

int tp_launch_runs(TpLaunch *launch, int run_length, int64_t work) {
  if (!launch->gpu->caps.compute) return tp_launch_all(launch, work);
  int64_t texels = tp_divide_up(launch->output->bytes, TP_TEXEL_BYTES);
  int64_t per_group = (int64_t)run_length * launch->group_size;
  launch->words[WORD_END_TEXEL] = (int32_t)texels;
  tp_launch_param(launch, "u_run", run_length);
  tp_launch_part(launch, tp_glsl_each_run);
  return tp_launch_groups(launch, tp_divide_up(texels, per_group), work * per_group);
}

int tp_launch_tiles(TpLaunch *launch, int64_t row_length, int lanes, int64_t work) {
  int64_t texels = tp_divide_up(launch->output->bytes, TP_TEXEL_BYTES);
  int64_t rows = tp_divide_up((texels - 1) * lanes + 1, row_length);
  launch->words[WORD_END_TEXEL] = (int32_t)texels;
  int height_shift = (int)tp_min(TILE_HEIGHT_SHIFT, tp_log2_up(rows));
  int64_t columns = tp_divide_up(row_length, (int64_t)lanes * (launch->group_size >> height_shift));
  tp_launch_param(launch, "u_rows", rows);
  tp_launch_param(launch, "u_row_length", row_length);
  tp_launch_param(launch, "u_height_shift", height_shift);
  tp_launch_param(launch, "u_tile_columns", columns);
  tp_launch_part(launch, tp_glsl_each_tile);
  launch->shared_bytes = (int64_t)launch->group_size * TP_TEXEL_BYTES;
  return tp_launch_groups(launch, tp_divide_up(rows, 1 << height_shift) * columns,
                          work * launch->group_size);
}
