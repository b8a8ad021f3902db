/* The GL objects behind storages: their shapes, and copying their bytes. The functions that call
 * GL leave its errors to be checked. */
#ifndef TP_GPU_MEMORY_OBJECT_H
#define TP_GPU_MEMORY_OBJECT_H

#include <epoxy/gl.h>

#include "gpu/api/device.h"

enum { TP_TEXEL_BYTES = 16 };

/* Names a table that a kernel has computed from these numbers alone. The first is never 0. */
typedef struct {
  int32_t numbers[5];
} TpContents;

/* An RGBA32UI texture of `rows` rows of `1 << shift` texels, or a buffer with the same bytes.
 *
 * A layered texture is an array of narrow layers, and its rows continue from one layer to the next.
 * GPUs store textures in tiles, so consecutive texels stay together in memory only if the rows are
 * one tile wide. */
typedef struct {
  GLuint name;
  bool is_buffer, is_layered;
  int shift, rows;
  int layer_shift;                    /* a layer has at most `1 << layer_shift` rows */
  bool is_borrowed;                   /* a caller's buffer, which is in no pool */
  int64_t offset;                     /* where a borrowed buffer's values start, in bytes */
  uint64_t read_epoch, written_epoch; /* see shader/barriers.c */
  int64_t written_first, written_end; /* bound the texels written since a full barrier */
  bool write_has_finished;            /* its last write is known to be complete */
  TpContents contents;                /* if it holds such a table, which it then keeps while idle */
  TpLink age;                         /* in the pool's `live` or `idle` */
  TpLink bucket;                      /* while idle */
} TpObject;

static inline bool tp_object_was_used_since(const TpObject *object, uint64_t epoch) {
  return object->read_epoch >= epoch ||
         (object->written_epoch >= epoch && !object->write_has_finished);
}

/* The start of a GL buffer or, with buffer 0, host memory. */
typedef struct {
  GLuint buffer;
  void *address;
} TpBytes;

/* Any thread may call the next two functions. The size class that holds this many bytes, with no
 * name yet. */
TpObject tp_object_class(const TpGpu *gpu, int64_t bytes, bool is_buffer);
int64_t tp_object_bytes(const TpObject *object);

GLenum tp_object_target(const TpObject *texture);
/* Makes the GL object of a size class. */
void tp_object_create(TpObject *object);
void tp_object_delete(const TpObject *object);

/* These copy `bytes`, rounded up to whole texels, at `offset`, which must be the start of a row. If
 * the object is a buffer, `from` or `to` must be one too. A read may leave a texture attached to
 * the bound framebuffer. */
void tp_object_write(const TpObject *object, int64_t offset, int64_t bytes, TpBytes from);
void tp_object_read(const TpGpu *gpu, const TpObject *object, int64_t offset, int64_t bytes,
                    TpBytes to);

/* A new texture with nearest filtering and clamped edges, left bound. It has no storage yet. */
GLuint tp_texture_bind_new(GLenum target);
/* The same, as a 2D texture with one level. */
GLuint tp_texture_create(GLenum internal_format, int rows, int columns);
void tp_buffer_copy(GLuint from, int64_t from_offset, GLuint to, int64_t to_offset, int64_t bytes);

/* The error for a caller's name that is not an object of this kind. */

int tp_fail_unknown_name(GLuint name, const char *kind);
/* Fails unless the buffer exists and has these bytes. */
int tp_buffer_check(GLuint name, int64_t offset, int64_t bytes, int64_t *size);

#endif
