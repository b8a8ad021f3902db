/* On llvmpipe a draw costs as much as dozens of copies between textures. So many pieces are first
 * copied, whole texels at a time, into one texture: the atlas. One kernel then joins them. */
#include <stdlib.h>

#include "gpu/kernels/concat/concat.h"
#include "gpu/shader/overrun.h"

/* The largest texture that every level guarantees. */
#define MAX_ATLAS_BYTES (64 * TP_MIB)

/* Two rounds join fewer than this. */
enum { MIN_PIECES = 17 };

typedef struct {
  int64_t first, count;
} Texels;

static Texels texels_of(const TpConcat *concat, const TpPiece *piece) {
  int64_t down = (int64_t)(concat->rows - 1) * piece->row_stride;
  int64_t across = (int64_t)(piece->length - 1) * piece->column_stride;
  int lanes = tp_packing(concat->dtype)->lanes;
  int64_t first = (piece->offset + tp_min(down, 0) + tp_min(across, 0)) / lanes;
  int64_t last = (piece->offset + tp_max(down, 0) + tp_max(across, 0)) / lanes;
  return (Texels){first, last - first + 1};
}

static int64_t atlas_bytes(const TpConcat *concat) {
  int64_t texels = 0;
  for (int i = 0; i < concat->count; i++) texels += texels_of(concat, &concat->pieces[i]).count;
  return texels * TP_TEXEL_BYTES;
}

bool tp_concat_suits_atlas(const TpStorage *output, const TpConcat *concat) {
  const TpCaps *caps = &output->gpu->caps;
  if (caps->skips_branches || caps->layer_width || !caps->copy_image || concat->count < MIN_PIECES)
    return false;
  for (int i = 0; i < concat->count; i++)
    if (concat->pieces[i].storage->object->is_buffer) return false;
  /* Sparse views would bring along much that they skip. Each piece may have two ragged ends. */
  int64_t wanted_bytes = output->bytes + (int64_t)concat->count * TP_TEXEL_BYTES;
  return !output->object->is_buffer &&
         atlas_bytes(concat) <= tp_min(2 * wanted_bytes, MAX_ATLAS_BYTES);
}

static void copy_texels(const TpStorage *source, Texels texels, TpStorage *atlas, int64_t place) {
  const TpObject *from = source->object, *to = atlas->object;
  int from_width = 1 << from->shift, to_width = 1 << to->shift;
  for (int64_t texel = texels.first, end = texels.first + texels.count; texel < end;) {
    int from_x = (int)(texel % from_width), to_x = (int)(place % to_width);
    int length = (int)tp_min(end - texel, tp_min(from_width - from_x, to_width - to_x));
    (atlas->gpu->caps.es ? glCopyImageSubDataEXT : glCopyImageSubData)(
        from->name, GL_TEXTURE_2D, 0, from_x, (int)(texel / from_width), 0, to->name, GL_TEXTURE_2D,
        0, to_x, (int)(place / to_width), 0, length, 1, 1);
    texel += length;
    place += length;
  }
}

/* Returns the length of the output's rows, or -1. */
static int32_t fill(TpStorage *atlas, TpStorage *table, const TpConcat *concat) {
  int32_t (*entries)[4] = tp_allocate((size_t)table->bytes);
  if (!entries) return -1;
  int lanes = tp_packing(concat->dtype)->lanes;
  int32_t column = 0;
  int64_t place = 0;
  tp_gl_barrier(atlas->gpu, TP_TRANSFER_BARRIERS);
  for (int i = 0; i < concat->count; i++) {
    const TpPiece *piece = &concat->pieces[i];
    Texels texels = texels_of(concat, piece);
    copy_texels(piece->storage, texels, atlas, place);
    entries[i][0] = column;
    entries[i][1] = (int32_t)(piece->offset + (place - texels.first) * lanes);
    entries[i][2] = piece->row_stride;
    entries[i][3] = piece->column_stride;
    column += piece->length;
    place += texels.count;
  }
  int status = tp_gl_check("concat");
  if (status == 0) status = tp_storage_write(table, 0, table->bytes, (TpBytes){.address = entries});
  free(entries);
  return status < 0 ? -1 : column;
}

static int join(TpStorage *output, TpStorage *atlas, TpStorage *table, const TpConcat *concat) {
  int32_t row_length = fill(atlas, table, concat);
  if (row_length < 0) return -1;
  const TpPacking *packing = tp_packing(concat->dtype);
  TpLaunch launch;
  tp_launch_init(&launch, "concat", output, concat->dtype);
  tp_launch_source(&launch, atlas);
  tp_launch_source(&launch, table);
  tp_launch_allow_overrun(&launch);
  tp_launch_alias(&launch, "BITS", packing->bits);
  tp_launch_alias(&launch, "PICK", packing->pick);
  tp_launch_param(&launch, "u_row_length", row_length);
  tp_launch_param(&launch, "u_count", concat->count);
  tp_launch_part(&launch, tp_glsl_concat_atlas);
  tp_launch_part(&launch, tp_glsl_each_element);
  return tp_launch_all(&launch, (int64_t)tp_log2_up(concat->count) * packing->lanes);
}

int tp_concat_through_atlas(TpStorage *output, const TpConcat *concat) {
  TpStorage *atlas = tp_storage_scratch(output->gpu, atlas_bytes(concat));
  TpStorage *table =
      atlas ? tp_storage_scratch(output->gpu, (int64_t)concat->count * TP_TEXEL_BYTES) : NULL;
  int status = table ? join(output, atlas, table, concat) : -1;
  tp_storage_release(atlas);
  tp_storage_release(table);
  return status;
}
