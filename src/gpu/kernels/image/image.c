/* The image family: what its kernels share, and those that read between the elements. */
#include <string.h>

#include "gpu/kernels/image/image_parts.h"

TpNumberRow tp_number_row(double number, TpDType dtype) {
  TpNumberRow row = {0};
  if (dtype == TP_FLOAT64)
    memcpy(row.words, &number, sizeof number);
  else if (dtype == TP_FLOAT32)
    memcpy(row.words, &(float){(float)number}, sizeof(float));
  else
    row.words[0] = (uint32_t)(int32_t)number;
  return row;
}

void tp_image_launch(TpLaunch *launch, const char *name, TpStorage *output, const TpJob *job) {
  const TpImageWork *work = job->arguments;
  const TpImageAxes *axes = &work->axes;
  int32_t table[3][4] = {{0}};
  memcpy(table[0], axes->lengths, sizeof axes->lengths);
  memcpy(table[1], axes->strides, sizeof axes->strides);
  memcpy(table[2], axes->fill, sizeof axes->fill);
  tp_launch_init(launch, name, output, work->kernel == TP_IMAGE_RESIZE ? TP_FLOAT32 : work->dtype);
  tp_launch_source(launch, job->inputs[0]);
  tp_launch_arithmetic(launch, work->dtype);
  tp_launch_alias(launch, "BITS", tp_packing(work->dtype)->bits);
  tp_launch_define(launch, "SHIFT", tp_packing(work->dtype)->shift);
  tp_launch_define(launch, "AXES", axes->count);
  tp_launch_param(launch, "u_border", axes->border);
  tp_launch_table(launch, "u_axes", table, 3);
  tp_launch_part(launch, tp_glsl_image);
}

void tp_image_arithmetic(TpLaunch *launch, TpDType dtype) {
  tp_launch_alias(launch, "ADD", tp_library_op(TP_OP_add, dtype));
  tp_launch_alias(launch, "SUBTRACT", tp_library_op(TP_OP_subtract, dtype));
  tp_launch_alias(launch, "MULTIPLY", tp_library_op(TP_OP_multiply, dtype));
  if (!tp_dtype_is(dtype, TP_KIND_FLOAT)) return;
  tp_launch_alias(launch, "DIVIDE", tp_library_op(TP_OP_divide, dtype));
  tp_launch_alias(launch, "IS_FINITE", tp_library_op(TP_OP_isfinite, dtype));
}

static void add_points(TpLaunch *launch, const TpSpline *spline, TpStorage *points) {
  TpDType dtype = spline->point_dtype;
  tp_launch_alias(launch, "POINT", tp_glsl_type(dtype));
  tp_launch_alias(launch, "TO_POINT", tp_library_find("from_bits", dtype));
  tp_launch_alias(launch, "PICK_POINT", tp_packing(dtype)->pick);
  tp_launch_define(launch, "READS_POINTS", points != NULL);
  tp_launch_param(launch, "u_point_border", spline->point_border);
  if (points) {
    tp_launch_source(launch, points);
    tp_launch_define(launch, "POINT_SHIFT", tp_packing(dtype)->shift);
    tp_launch_param(launch, "u_component_stride", spline->component_stride);
    return;
  }
  TpNumberRow matrix[TP_IMAGE_AXES][TP_MAX_SPLINE_RANK + 1];
  for (int axis = 0; axis < TP_IMAGE_AXES; axis++)
    for (int i = 0; i <= TP_MAX_SPLINE_RANK; i++)
      matrix[axis][i] = tp_number_row(spline->matrix[axis][i], dtype);
  tp_launch_table(launch, "u_matrix", matrix, sizeof matrix / sizeof **matrix);
  tp_launch_alias(launch, "ADD_POINTS", tp_library_op(TP_OP_add, dtype));
  tp_launch_alias(launch, "MULTIPLY_POINTS", tp_library_op(TP_OP_multiply, dtype));
}

static int run_spline(const TpJob *job) {
  const TpImageWork *work = job->arguments;
  const TpSpline *spline = &work->spline;
  int32_t shapes[3][TP_MAX_SPLINE_RANK];
  memcpy(shapes[0], spline->shape, sizeof *shapes);
  memcpy(shapes[1], spline->kept_strides, sizeof *shapes);
  memcpy(shapes[2], spline->point_strides, sizeof *shapes);
  TpLaunch launch;
  tp_image_launch(&launch, "spline", job->output, job);
  tp_image_arithmetic(&launch, work->dtype);
  add_points(&launch, spline, job->input_count > 1 ? job->inputs[1] : NULL);
  tp_launch_define(&launch, "ORDER", spline->order);
  tp_launch_define(&launch, "RANK", spline->rank);
  tp_launch_table(&launch, "u_shapes", shapes, 3);
  tp_launch_part(&launch, tp_glsl_spline);
  int64_t taps = 1;
  for (int axis = 0; axis < work->axes.count; axis++) taps *= spline->order + 1;
  return tp_launch_all(&launch, 128 + 32 * taps);
}

static int run_resize(const TpJob *job) {
  const TpImageWork *work = job->arguments;
  const TpScale *rows = &work->resize.rows, *columns = &work->resize.columns;
  int32_t scales[2][4], row_stride = columns->old_length * work->resize.channels;
  TpLaunch launch;
  tp_image_launch(&launch, "resize", job->output, job);
  for (int i = 0; i < 2; i++) {
    const TpScale *scale = i ? columns : rows;
    int32_t row[] = {scale->step, scale->start, scale->unit, (scale->old_length - 1) * scale->unit};
    memcpy(scales[i], row, sizeof row);
    tp_launch_param(&launch, i ? "u_inverse_column_unit" : "u_inverse_row_unit",
                    tp_number_row(1.0 / scale->unit, TP_FLOAT32).words[0]);
    tp_launch_reciprocal(&launch, i ? "u_per_column_unit" : "u_per_row_unit", scale->unit);
    tp_launch_reciprocal(&launch, i ? "u_per_column" : "u_per_row", scale->length);
  }
  tp_launch_param(&launch, "u_rows", rows->length);
  tp_launch_param(&launch, "u_columns", columns->length);
  tp_launch_param(&launch, "u_channels", work->resize.channels);
  tp_launch_reciprocal(&launch, "u_per_channel", work->resize.channels);
  tp_launch_define(&launch, "HAS_WHOLE_QUADS",
                   work->resize.channels % 4 == 0 && tp_dtype_size(work->dtype) <= 4);
  tp_launch_param(&launch, "u_row_stride", row_stride);
  tp_launch_param(&launch, "u_image_stride", (int64_t)rows->old_length * row_stride);
  tp_launch_table(&launch, "u_scales", scales, 2);
  tp_launch_part(&launch, tp_glsl_resize);
  return tp_launch_all(&launch, 128);
}

bool tp_gpu_suits_image(const TpGpu *gpu, const TpImageWork *work, int32_t count) {
  return work->kernel >= TP_IMAGE_SPLINE || tp_window_suits(gpu, work, count);
}

int tp_gpu_image(TpStorage *output, TpStorage *const *inputs, int input_count,
                 const TpImageWork *work, TpProfile *profile) {
  static int (*const kernels[])(const TpJob *) = {
      [TP_IMAGE_SUM] = tp_window_sum,         [TP_IMAGE_RANK] = tp_window_rank,
      [TP_IMAGE_NEAREST] = tp_window_nearest, [TP_IMAGE_REGIONS] = tp_window_regions,
      [TP_IMAGE_SPLINE] = run_spline,         [TP_IMAGE_RESIZE] = run_resize};
  return tp_job_submit(
      &(TpJob){kernels[work->kernel], output, NULL, work, sizeof *work, inputs, input_count},
      profile);
}
