/* From storages into objects that the caller can use. A dense storage already holds the bytes of
 * the pixels or of the buffer, so an export is a copy within the GPU's memory. That keeps every
 * bit, and reaches formats that no shader can write. */
#include <stdlib.h>

#include "gpu/device.h"
#include "gpu/storage.h"

static void write_zeros(GLuint buffer, int64_t offset, int64_t end) {
  static const char zeros[64 * TP_KIB];
  glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
  for (; offset < end; offset += (int64_t)sizeof zeros)
    glBufferSubData(GL_COPY_WRITE_BUFFER, offset, tp_min(sizeof zeros, end - offset), zeros);
}

/* A buffer of `bytes` bytes: the storage's, then zeros. Give it back with release_linear(). */
static TpObject *take_linear(TpGpu *gpu, TpStorage *storage, int64_t bytes) {
  int64_t used = storage ? storage->bytes : 0;
  if (storage && tp_storage_status(storage) < 0) return NULL;
  tp_gl_barrier(gpu, TP_TRANSFER_BARRIERS);
  if (storage && storage->object->is_buffer && used == bytes) return storage->object;
  TpObject *linear = tp_pool_take(gpu, bytes, true);
  if (linear && storage && tp_storage_read(storage, 0, used, linear->name) < 0) {
    tp_pool_give(gpu, linear);
    return NULL;
  }
  if (linear) write_zeros(linear->name, used, bytes);
  return linear;
}

static void release_linear(TpGpu *gpu, const TpStorage *storage, TpObject *linear) {
  if (!storage || linear != storage->object) tp_pool_give(gpu, linear);
}

static void delete_object(TpShared object) {
  if (object.kind == TP_SHARED_BUFFER)
    glDeleteBuffers(1, &object.name);
  else
    glDeleteTextures(1, &object.name);
}

typedef struct {
  TpStorage *storage;
  TpShared *object;
  int64_t offset;
} BufferExport;

static int export_buffer(TpGpu *gpu, void *argument) {
  const BufferExport *export = argument;
  TpShared *object = export->object;
  int64_t bytes = export->storage ? export->storage->bytes : 0;
  bool is_new = object->name == 0;
  if (is_new) {
    glGenBuffers(1, &object->name);
    glBindBuffer(GL_COPY_WRITE_BUFFER, object->name);
    glBufferData(GL_COPY_WRITE_BUFFER, bytes, NULL, GL_STATIC_COPY);
    glBindBuffer(GL_COPY_WRITE_BUFFER, 0);
  }
  int status = is_new ? tp_gl_check("making a buffer")
                      : tp_buffer_check(object->name, export->offset, bytes, NULL);
  if (status == 0 && bytes > 0) {
    TpObject *linear = take_linear(gpu, export->storage, bytes);
    if (linear) {
      tp_buffer_copy(linear->name, 0, object->name, export->offset, bytes);
      release_linear(gpu, export->storage, linear);
    }
    status = linear ? tp_gl_check("exporting to a buffer") : -1;
  }
  if (status < 0 && is_new) delete_object(*object);
  return status;
}

int tp_gpu_export_buffer(TpGpu *gpu, TpStorage *storage, TpShared *object, int64_t offset) {
  return tp_share_call(gpu, export_buffer, &(BufferExport){storage, object, offset});
}

typedef struct {
  TpStorage *storage;
  TpRegion *region;
  TpPixelFormat pixels;
} PixelExport;

static int fill_texture(TpGpu *gpu, const PixelExport *export, GLuint texture, int level) {
  const TpRegion *region = export->region;
  int64_t pixel_bytes = (int64_t)region->channel_count * tp_dtype_size(region->dtype);
  TpObject *linear =
      take_linear(gpu, export->storage, pixel_bytes * region->rows * region->columns);
  if (!linear) return -1;
  glBindTexture(GL_TEXTURE_2D, texture);
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, linear->name);
  glTexSubImage2D(GL_TEXTURE_2D, level, 0, 0, region->columns, region->rows, export->pixels.format,
                  export->pixels.type, NULL);
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
  glBindTexture(GL_TEXTURE_2D, 0);
  release_linear(gpu, export->storage, linear);
  return tp_gl_check("exporting to a texture");
}

static int export_to_new(TpGpu *gpu, void *argument) {
  const PixelExport *export = argument;
  TpRegion *region = export->region;
  region->object.name =
      tp_texture_create(export->pixels.internal_format, region->rows, region->columns);
  int status = tp_gl_check("making a texture");
  if (status < 0 && tp_error_kind() != TP_ERROR_MEMORY)
    tp_fail(TP_ERROR_TYPE, "dataToGPU: this driver has no such texture format for %s; cast first",
            tp_dtype_name(region->dtype));
  if (status == 0) status = fill_texture(gpu, export, region->object.name, 0);
  if (status < 0) delete_object(region->object);
  return status;
}

static int export_to_callers(TpGpu *gpu, void *argument) {
  const PixelExport *export = argument;
  const TpRegion *region = export->region;
  TpImage image;
  if (tp_image_inspect(gpu, region->object, &image) < 0 || tp_image_check_size(&image, region) < 0)
    return -1;
  if (image.target == GL_TEXTURE_2D)
    return fill_texture(gpu, export, image.object.name, image.level);
  GLuint texture = tp_image_stand_in(gpu, tp_image_sized_format(&image), region);
  if (!texture || fill_texture(gpu, export, texture, 0) < 0) return -1;
  return tp_image_blit(gpu, &image, texture, region, true);
}

int tp_gpu_export_pixels(TpGpu *gpu, TpStorage *storage, TpRegion *region, bool normalized) {
  PixelExport export = {storage, region,
                        tp_pixel_format(region->dtype, region->channel_count, normalized)};
  return tp_share_call(gpu, region->object.name ? export_to_callers : export_to_new, &export);
}

typedef struct {
  TpCommand command;
  TpShared object;
} Deletion;

static void run_deletion(TpGpu *gpu, TpCommand *command) {
  delete_object(((Deletion *)command)->object);
  free(command);
}

void tp_gpu_delete_shared(TpGpu *gpu, TpShared object) {
  Deletion *deletion = tp_gpu_is_inherited(gpu) ? NULL : tp_allocate(sizeof *deletion);
  if (!deletion) return;
  *deletion = (Deletion){{.run = run_deletion}, object};
  if (!tp_queue_continue(&gpu->queue, &deletion->command, true)) free(deletion);
}
