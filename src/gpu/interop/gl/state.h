/* What a device keeps for sharing, and what the files of this folder have in common. */
#ifndef TP_GPU_INTEROP_GL_STATE_H
#define TP_GPU_INTEROP_GL_STATE_H

#include <epoxy/gl.h>

#include "gpu/api/sharing.h"
#include "gpu/memory/storage.h"
#include "gpu/runtime/calls.h"

/* Enough for a frame's colour, depth and a few more. */
enum { TP_MAX_SCRATCH_TEXTURES = 4 };

/* A plain texture that takes the place of an object that cannot be sampled or uploaded to. */
typedef struct {
  GLuint name;
  GLenum format;
  int rows, columns;
} TpScratchTexture;

typedef struct TpSharing {
  TpMutex contexts_lock;
  TpLentContext *idle_contexts;
  /* Only the GL thread touches the rest. */
  GLuint sampler, framebuffers[2];
  TpScratchTexture scratch_textures[TP_MAX_SCRATCH_TEXTURES];
  int next_scratch_texture;
  void *exports; /* a tsearch() tree of the TpShared that are yet to be deleted */
} TpSharing;

/* tp_gpu_call(), followed by a fence that the caller's context waits for. */
int tp_share_call(TpGpu *gpu, int (*function)(TpGpu *gpu, void *argument), void *argument);

/* The rest is for the GL thread. */

void tp_sharing_start(TpGpu *gpu);
void tp_sharing_stop(TpGpu *gpu);
/* Deletes every exported object, which would otherwise last as long as the caller's context. */
void tp_exports_clear(TpGpu *gpu);

/* A full description of a texture or renderbuffer. */
typedef struct {
  TpShared object;
  TpSharedInfo info;
  GLenum target, attachment;
  GLenum internal_format; /* 0 where the driver cannot say */
  int level;
} TpImage;

int tp_image_inspect(TpGpu *gpu, TpShared object, TpImage *image);
/* Fails unless the image is as expected, and at least as large as the region. */
int tp_image_check(const TpImage *image, const TpRegion *region);
/* The internal format, or for one that leaves the choice to the driver, what it chose. */
GLenum tp_image_sized_format(const TpImage *image);
/* A texture of this format and size. Its contents are undefined. 0 on failure. */
GLuint tp_image_scratch_texture(TpGpu *gpu, GLenum format, const TpRegion *region);
/* Copies the region between an image and a texture of the same format, resolving samples. */
int tp_image_blit(TpGpu *gpu, const TpImage *image, GLuint texture, const TpRegion *region,
                  bool to_image);

/* How GL names pixels with channels of this dtype. */
typedef struct {
  GLenum internal_format, format, type;
} TpPixelFormat;

/* Fills in the channels, if the format is one that tp_pixel_format() can give. */
bool tp_describe_plain_format(GLenum internal_format, TpSharedInfo *info);
TpPixelFormat tp_pixel_format(TpDType dtype, int channels, bool normalized);

#endif
