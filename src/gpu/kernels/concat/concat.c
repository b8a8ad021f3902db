/* The concat family. One kernel joins as many pieces as a shader has sources, and rounds of it
 * join any number, so the count of pieces never reaches a shader's text. */
#include <stdlib.h>
#include <string.h>

#include "gpu/kernels/job.h"
#include "gpu/shader/row_padding.h"

typedef struct {
  TpDType dtype;
  int32_t rows;
  int count;
  TpPiece pieces[];
} TpConcat;

static int32_t total_length(const TpPiece *pieces, int count) {
  int32_t length = 0;
  for (int i = 0; i < count; i++) length += pieces[i].length;
  return length;
}

/* `slots` is at least `count`; the spare ones begin past the end of the row. */
static int join(TpStorage *output, TpDType dtype, const TpPiece *pieces, int count, int slots) {
  const TpPacking *packing = tp_packing(dtype);
  TpLaunch launch;
  tp_launch_init(&launch, "concat", output, dtype);
  int32_t table[TP_MAX_SOURCES][4];
  int32_t column = 0;
  for (int slot = 0; slot < slots; slot++) {
    const TpPiece *piece = &pieces[slot < count ? slot : 0];
    int32_t row[4] = {column, piece->offset, piece->row_stride, piece->column_stride};
    memcpy(table[slot], row, sizeof row);
    tp_launch_source(&launch, piece->storage);
    if (slot < count) column += piece->length;
  }
  launch.picks_sources = true;
  tp_launch_allow_row_padding(&launch);
  tp_launch_define(&launch, "SLOTS", slots);
  tp_launch_alias(&launch, "BITS", packing->bits);
  tp_launch_alias(&launch, "PICK", packing->pick);
  tp_launch_param(&launch, "u_row_length", column);
  tp_launch_table(&launch, "u_pieces", table, slots);
  tp_launch_part(&launch, tp_glsl_concat);
  tp_launch_part(&launch, tp_glsl_each_element);
  return tp_launch_all(&launch, (int64_t)slots * packing->lanes);
}

/* Replaces each group of pieces, which the caller owns, with their join. Returns the new count. */
static int join_groups(const TpConcat *concat, TpPiece *pieces, int count, int slots, int *status) {
  int joined = 0;
  for (int first = 0; first < count; first += slots) {
    int members = (int)tp_min(slots, count - first);
    int32_t length = total_length(&pieces[first], members);
    int64_t bytes = (int64_t)concat->rows * length * tp_dtype_size(concat->dtype);
    TpStorage *storage =
        *status == 0 ? tp_storage_scratch(pieces[first].storage->gpu, bytes) : NULL;
    *status = storage ? join(storage, concat->dtype, &pieces[first], members, slots) : -1;
    for (int i = first; i < first + members; i++) tp_storage_release(pieces[i].storage);
    pieces[joined++] = (TpPiece){storage, length, 0, length, 1};
  }
  return joined;
}

static bool are_whole_texels(const TpConcat *concat) {
  for (const TpPiece *piece = concat->pieces; piece < concat->pieces + concat->count; piece++)
    if (piece->column_stride != 1 ||
        (piece->length | piece->offset | piece->row_stride) % tp_packing(concat->dtype)->lanes != 0)
      return false;
  return true;
}

/* Moving a texel as one element spares finding the source of each lane. */
static void take_whole_texels(TpConcat *concat) {
  int lanes = tp_packing(concat->dtype)->lanes;
  concat->dtype = TP_COMPLEX128;
  for (TpPiece *piece = concat->pieces; piece < concat->pieces + concat->count; piece++)
    *piece = (TpPiece){piece->storage, piece->length / lanes, piece->offset / lanes,
                       piece->row_stride / lanes, 1};
}

static int run_concat(const TpJob *job) {
  const TpConcat *concat = job->arguments;
  int count = concat->count;
  /* llvmpipe fetches from every slot, and takes longer to compile sixteen slots than to run the
   * extra rounds that four need. */
  const TpGpuInfo *info = &job->output->gpu->info;
  int wanted = count <= 2                                             ? 2
               : count <= 4 || !job->output->gpu->caps.skips_branches ? 4
                                                                      : TP_MAX_SOURCES;
  int slots = (int)tp_min(wanted, info->max_sources);
  TpPiece *pieces = tp_allocate(sizeof *pieces * (size_t)count);
  if (!pieces) return -1;
  for (int i = 0; i < count; i++) {
    pieces[i] = concat->pieces[i];
    tp_storage_retain(pieces[i].storage);
  }
  int status = 0;
  while (count > slots && status == 0) count = join_groups(concat, pieces, count, slots, &status);
  if (status == 0) status = join(job->output, concat->dtype, pieces, count, slots);
  for (int i = 0; i < count; i++) tp_storage_release(pieces[i].storage);
  free(pieces);
  return status;
}

int tp_gpu_concat(TpStorage *output, TpDType dtype, int32_t rows, const TpPiece *pieces, int count,
                  TpProfile *profile) {
  size_t bytes = sizeof(TpConcat) + sizeof *pieces * (size_t)count;
  TpConcat *concat = tp_allocate(bytes);
  TpStorage **inputs = tp_allocate(sizeof(TpStorage *) * (size_t)count);
  int status = -1;
  if (concat && inputs) {
    *concat = (TpConcat){dtype, rows, count};
    for (int i = 0; i < count; i++) {
      concat->pieces[i] = pieces[i];
      inputs[i] = pieces[i].storage;
    }
    if (are_whole_texels(concat)) take_whole_texels(concat);
    status =
        tp_job_submit(&(TpJob){run_concat, output, NULL, concat, bytes, inputs, count}, profile);
  }
  free(concat);
  free(inputs);
  return status;
}
