/* One run of one shader. A kernel fills in a launch: its structure (parts, defines, the shape of
 * the expression) is the key of the program, and its values are parameters. For the GL thread. */
#ifndef TP_GPU_SHADER_LAUNCH_H
#define TP_GPU_SHADER_LAUNCH_H

#include "gpu/memory/storage.h"
#include "gpu/shader/stride_plan.h"
#include "gpu/shader/text.h"

enum {
  TP_MAX_PARTS = 4,
  TP_MAX_DEFINES = 30,
  /* The 224 vectors that ES 3.0 guarantees. The bounds in expr.h keep every kernel below that. */
  TP_MAX_PARAM_WORDS = 896,
  /* The log2 of the most workgroups along an axis of a dispatch. Every level guarantees 65,535. */
  TP_GRID_SHIFT = 15,
};

/* Shaders know a parameter as `<name>`, `<name><first>` or `<name><first>_<second>`. */
typedef struct {
  const char *name;
  int8_t first, second; /* or -1 */
  bool is_table;        /* then the name is an index into `params`, not a value */
  int16_t word;
} TpParam;

/* Every string is static, so its address stands for it in the key. */
typedef struct {
  TpGpu *gpu;
  const char *name; /* in profiles */
  TpStorage *output;
  TpObject *scratch;               /* or NULL */
  const char *parts[TP_MAX_PARTS]; /* GLSL files */
  int part_count;
  int group_size;       /* a kernel with a `main` of its own may lower this */
  int64_t shared_bytes; /* that such a kernel declares, or a little more */
  bool fragment;
  bool in_place; /* the output is also a source */
  /* Unless it is empty, the only texels of the output that an in-place kernel reads or writes. */
  int64_t part_first, part_end;
  bool picks_sources; /* the kernel calls `fetch_from(source, texel)` */
  bool reads_words;   /* it calls `fetch_word0(index)`, not `fetch0`; no source is borrowed */
  const TpExpr *expr; /* or NULL */
  int width;          /* of `expression(first, values)`, in elements */
  int block_parts;    /* in a row of the block, or 0 if the expression is not for a block */
  TpStridePlan stride_plan;
  uint8_t input_sources[TP_MAX_INPUTS];
  int source_count, define_count, param_count, word_count;
  TpStorage *sources[TP_MAX_SOURCES];
  TpDefine defines[TP_MAX_DEFINES];
  TpParam params[TP_MAX_PARAM_WORDS];
  int32_t words[TP_MAX_PARAM_WORDS];
} TpLaunch;

/* `output` is prepared. Defines LANES and PLACE for its dtype. */
void tp_launch_init(TpLaunch *launch, const char *name, TpStorage *output, TpDType dtype);
void tp_launch_part(TpLaunch *launch, const char *glsl);
void tp_launch_define(TpLaunch *launch, const char *name, int number);
void tp_launch_alias(TpLaunch *launch, const char *name, const char *text);
/* Defines VALUE, FROM_BITS, TO_BITS and PICK for arithmetic in this dtype. */
void tp_launch_arithmetic(TpLaunch *launch, TpDType dtype);
void tp_launch_param(TpLaunch *launch, const char *name, int64_t value);
/* What `index_divide_by` needs beside this divisor. */
int64_t tp_reciprocal_of(int64_t divisor);
void tp_launch_reciprocal(TpLaunch *launch, const char *name, int64_t divisor);
/* The shader reads row i as `params[name + i]`. */
void tp_launch_table(TpLaunch *launch, const char *name, const void *rows, int row_count);
/* The next source: the shader reads it with `fetch0(texel)`, `fetch1(texel)`... */
void tp_launch_source(TpLaunch *launch, TpStorage *storage);
/* Gives the shader `expression(first, values)`, and BITS and WIDTH. `first` must be a multiple of
 * the width. Call it after adding the kernel's own sources. */
void tp_launch_expression(TpLaunch *launch, const TpExpr *expr, int width);
/* The same for a block of values that share work. The expression's axes are (rows..., parts,
 * steps), and none of its inputs is flat. After `begin_block(first_row)`, `expression(step,
 * values)` gives the PARTS values of each of `rows` rows. Rows from u_rows on repeat the last. */
void tp_launch_block(TpLaunch *launch, const TpExpr *expr, int rows);

/* Gives the shader a buffer to read and write, at SCRATCH_BINDING. Call it after adding all
 * sources. */
void tp_launch_scratch(TpLaunch *launch, TpObject *buffer);
/* The same, with a buffer of reduction_scratch.h. */
int tp_launch_reduction_scratch(TpLaunch *launch);

/* `work` is the element operations for each texel or group, by which long runs are split. */

/* Runs a portable kernel (one whose parts define `texel_at`, so that it can be a fragment or a
 * compute shader) for texels [first, end) of the output. */
int tp_launch_texels(TpLaunch *launch, int64_t first, int64_t end, int64_t work);
/* Runs a portable kernel for the whole output. */
int tp_launch_all(TpLaunch *launch, int64_t work);
/* Like tp_launch_all(), for a kernel that makes a texel more cheaply after the one before: with
 * compute shaders, an invocation makes `run_length` in a row. */
int tp_launch_runs(TpLaunch *launch, int run_length, int64_t work);
/* Like tp_launch_all(), for a compute shader that reads down the columns of an output with rows
 * this long. */
int tp_launch_tiles(TpLaunch *launch, int64_t row_length, int lanes, int64_t work);
/* Runs a compute kernel with a `main` of its own. */
int tp_launch_groups(TpLaunch *launch, int64_t groups, int64_t work);

#endif
