/* Finding out what a caller's GL object is, and getting at the pixels of any kind of image. */
#include <string.h>

#include "gpu/interop/gl/state.h"

static int fail_name(TpShared object) {
  return tp_fail_unknown_name(object.name,
                              object.kind == TP_SHARED_TEXTURE ? "2D texture" : "renderbuffer");
}

static bool can_query_textures(const TpCaps *caps) { return !caps->es || caps->gl_version >= 31; }

static int inspect_texture(const TpGpu *gpu, TpImage *image) {
  if (!glIsTexture(image->object.name)) return fail_name(image->object);
  /* A name does not tell its target, but binding it to the wrong one fails. */
  image->target = GL_TEXTURE_2D;
  glBindTexture(image->target, image->object.name);
  if (glGetError() != GL_NO_ERROR) {
    image->target = GL_TEXTURE_2D_MULTISAMPLE;
    image->info.multisampled = true;
    glBindTexture(image->target, image->object.name);
    if (glGetError() != GL_NO_ERROR) return fail_name(image->object);
  } else {
    glGetTexParameteriv(image->target, GL_TEXTURE_BASE_LEVEL, &image->level);
  }
  GLint format = 0, compressed = 0;
  if (can_query_textures(&gpu->caps)) {
    glGetTexLevelParameteriv(image->target, image->level, GL_TEXTURE_HEIGHT, &image->info.rows);
    glGetTexLevelParameteriv(image->target, image->level, GL_TEXTURE_WIDTH, &image->info.columns);
    glGetTexLevelParameteriv(image->target, image->level, GL_TEXTURE_INTERNAL_FORMAT, &format);
    glGetTexLevelParameteriv(image->target, image->level, GL_TEXTURE_COMPRESSED, &compressed);
  }
  glBindTexture(image->target, 0);
  image->internal_format = (GLenum)format;
  image->info.uneven = compressed;
  return can_query_textures(&gpu->caps) && image->info.rows == 0 ? fail_name(image->object) : 0;
}

static int inspect_renderbuffer(TpImage *image) {
  if (!glIsRenderbuffer(image->object.name)) return fail_name(image->object);
  GLint format = 0, samples = 0;
  image->target = GL_RENDERBUFFER;
  glBindRenderbuffer(GL_RENDERBUFFER, image->object.name);
  glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_HEIGHT, &image->info.rows);
  glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH, &image->info.columns);
  glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_INTERNAL_FORMAT, &format);
  glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_SAMPLES, &samples);
  glBindRenderbuffer(GL_RENDERBUFFER, 0);
  image->internal_format = (GLenum)format;
  image->info.multisampled = samples > 0;
  return image->info.rows == 0 ? fail_name(image->object) : 0;
}

static void attach(GLenum framebuffer, const TpImage *image) {
  if (image->target == GL_RENDERBUFFER)
    glFramebufferRenderbuffer(framebuffer, image->attachment, GL_RENDERBUFFER, image->object.name);
  else
    glFramebufferTexture2D(framebuffer, image->attachment, image->target, image->object.name,
                           image->level);
}

/* An attached object outlives its deletion. */
static void detach(GLenum framebuffer, GLenum attachment) {
  glFramebufferRenderbuffer(framebuffer, attachment, GL_RENDERBUFFER, 0);
}

static int query_attachment(const TpImage *image, GLenum property) {
  GLint value = 0;
  glGetFramebufferAttachmentParameteriv(GL_READ_FRAMEBUFFER, image->attachment, property, &value);
  return value;
}

static TpChannelType channel_type(int component_type) {
  switch (component_type) {
  case GL_SIGNED_NORMALIZED: return TP_CHANNEL_SNORM;
  case GL_FLOAT: return TP_CHANNEL_FLOAT;
  case GL_INT: return TP_CHANNEL_INT;
  case GL_UNSIGNED_INT: return TP_CHANNEL_UINT;
  default: return TP_CHANNEL_UNORM;
  }
}

/* A framebuffer describes its attachments in every GL version, whatever their internal format. */
static void read_format(TpImage *image, GLenum attachment) {
  TpSharedInfo *info = &image->info;
  info->depth = attachment == GL_DEPTH_ATTACHMENT;
  image->attachment = attachment;
  attach(GL_READ_FRAMEBUFFER, image);
  GLenum first =
      info->depth ? GL_FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE : GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE;
  for (int channel = 0; channel < (info->depth ? 1 : 4); channel++) {
    int bits = query_attachment(image, first + (GLenum)channel);
    if (bits == 0) break;
    info->uneven = info->uneven || (channel > 0 && bits != info->bits);
    info->bits = (int)tp_max(info->bits, bits);
    info->channels++;
  }
  if (info->channels > 0) {
    info->type = channel_type(query_attachment(image, GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE));
    info->srgb = !info->depth &&
                 query_attachment(image, GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == GL_SRGB;
  }
  detach(GL_READ_FRAMEBUFFER, attachment);
}

int tp_image_inspect(TpGpu *gpu, TpShared object, TpImage *image) {
  *image = (TpImage){object};
  if ((object.kind == TP_SHARED_TEXTURE ? inspect_texture(gpu, image)
                                        : inspect_renderbuffer(image)) < 0)
    return -1;
  image->attachment = GL_COLOR_ATTACHMENT0;
  if (tp_describe_plain_format(image->internal_format, &image->info)) return 0;
  glBindFramebuffer(GL_READ_FRAMEBUFFER, gpu->sharing->framebuffers[0]);
  read_format(image, GL_COLOR_ATTACHMENT0);
  if (image->info.channels == 0) read_format(image, GL_DEPTH_ATTACHMENT);
  glBindFramebuffer(GL_READ_FRAMEBUFFER, gpu->framebuffer);
  if (tp_gl_check("describing an image") == 0 && image->info.channels > 0) return 0;
  if (!image->internal_format)
    return tp_fail(TP_ERROR_VALUE,
                   "%u is not the name of a 2D texture with storage and a red or depth channel in "
                   "the device's share group; check its format",
                   object.name);
  return tp_fail(TP_ERROR_VALUE,
                 "object %u has no red or depth channel (format 0x%x); use an R, RG, RGB, RGBA or "
                 "depth format",
                 object.name, image->internal_format);
}

/* ES 3.0 will not tell a texture's size, but it rejects an empty upload that lies outside it. */
static bool reaches_corner(const TpImage *image, const TpRegion *region) {
  const TpSharedInfo *info = &image->info;
  TpKinds kind = info->type == TP_CHANNEL_FLOAT ? TP_KIND_FLOAT
                 : info->type == TP_CHANNEL_INT || info->type == TP_CHANNEL_SNORM
                     ? TP_KIND_SIGNED
                     : TP_KIND_UNSIGNED;
  TpDType dtype = tp_dtype_find(kind, 1 << tp_log2_up(tp_divide_up(info->bits, 8)));
  TpPixelFormat pixels = tp_pixel_format(dtype, info->channels, info->type < TP_CHANNEL_FLOAT);
  /* Pixels that do not suit the format are rejected first, so each kind is tried until one does. */
  const GLenum kinds[][2] = {
      {info->depth ? GL_DEPTH_COMPONENT : pixels.format, pixels.type},
      {pixels.format, GL_UNSIGNED_INT_2_10_10_10_REV},
      {GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8},
      {GL_DEPTH_STENCIL, GL_FLOAT_32_UNSIGNED_INT_24_8_REV},
  };
  GLenum error = GL_INVALID_OPERATION;
  glBindTexture(GL_TEXTURE_2D, image->object.name);
  for (int i = 0; i < TP_COUNT_OF(kinds) && error != GL_NO_ERROR && error != GL_INVALID_VALUE;
       i++) {
    glTexSubImage2D(GL_TEXTURE_2D, image->level, region->columns, region->rows, 0, 0, kinds[i][0],
                    kinds[i][1], NULL);
    error = glGetError();
  }
  glBindTexture(GL_TEXTURE_2D, 0);
  return error != GL_INVALID_VALUE;
}

int tp_image_check(const TpImage *image, const TpRegion *region) {
  const TpSharedInfo *info = &image->info;
  if (memcmp(info, &region->expected, offsetof(TpSharedInfo, multisampled) + sizeof(int)) != 0)
    return tp_fail(TP_ERROR_VALUE, "the size or format of object %u changed during the call",
                   image->object.name);
  if (info->rows ? region->rows <= info->rows && region->columns <= info->columns
                 : reaches_corner(image, region))
    return 0;
  return tp_fail(TP_ERROR_VALUE,
                 "texShape (%d, %d) is larger than object %u; it is (rows, columns)", region->rows,
                 region->columns, image->object.name);
}

GLuint tp_image_scratch_texture(TpGpu *gpu, GLenum format, const TpRegion *region) {
  TpSharing *sharing = gpu->sharing;
  for (int i = 0; i < TP_MAX_SCRATCH_TEXTURES; i++) {
    const TpScratchTexture *kept = &sharing->scratch_textures[i];
    if (kept->format == format && kept->rows == region->rows && kept->columns == region->columns)
      return kept->name;
  }
  TpScratchTexture *oldest = &sharing->scratch_textures[sharing->next_scratch_texture];
  sharing->next_scratch_texture = (sharing->next_scratch_texture + 1) % TP_MAX_SCRATCH_TEXTURES;
  glDeleteTextures(1, &oldest->name);
  *oldest = (TpScratchTexture){tp_texture_create(format, region->rows, region->columns), format,
                               region->rows, region->columns};
  if (tp_gl_check("making a texture like the caller's") == 0) return oldest->name;
  glDeleteTextures(1, &oldest->name);
  *oldest = (TpScratchTexture){0};
  return 0;
}

GLenum tp_image_sized_format(const TpImage *image) {
  int bits = image->info.bits;
  switch (image->internal_format) {
  case GL_RED: return GL_R8;
  case GL_RG: return GL_RG8;
  case GL_RGB: return GL_RGB8;
  case GL_RGBA: return GL_RGBA8;
  case GL_SRGB: return GL_SRGB8;
  case GL_SRGB_ALPHA: return GL_SRGB8_ALPHA8;
  case GL_DEPTH_STENCIL: return GL_DEPTH24_STENCIL8;
  case GL_DEPTH_COMPONENT:
    return bits == 16   ? GL_DEPTH_COMPONENT16
           : bits == 24 ? GL_DEPTH_COMPONENT24
                        : GL_DEPTH_COMPONENT32;
  default: return image->internal_format;
  }
}

int tp_image_blit(TpGpu *gpu, const TpImage *image, GLuint texture, const TpRegion *region,
                  bool to_image) {
  glBindFramebuffer(GL_READ_FRAMEBUFFER, gpu->sharing->framebuffers[0]);
  glBindFramebuffer(GL_DRAW_FRAMEBUFFER, gpu->sharing->framebuffers[1]);
  TpImage whole = *image;
  GLbitfield mask = image->info.depth ? GL_DEPTH_BUFFER_BIT : GL_COLOR_BUFFER_BIT;
  /* Mesa rounds a 24-bit depth that is copied without its stencil. */
  if (tp_image_sized_format(image) == GL_DEPTH24_STENCIL8) {
    whole.attachment = GL_DEPTH_STENCIL_ATTACHMENT;
    mask |= GL_STENCIL_BUFFER_BIT;
  }
  attach(to_image ? GL_DRAW_FRAMEBUFFER : GL_READ_FRAMEBUFFER, &whole);
  glFramebufferTexture2D(to_image ? GL_READ_FRAMEBUFFER : GL_DRAW_FRAMEBUFFER, whole.attachment,
                         GL_TEXTURE_2D, texture, 0);
  glBlitFramebuffer(0, 0, region->columns, region->rows, 0, 0, region->columns, region->rows, mask,
                    GL_NEAREST);
  detach(GL_READ_FRAMEBUFFER, whole.attachment);
  detach(GL_DRAW_FRAMEBUFFER, whole.attachment);
  glBindFramebuffer(GL_FRAMEBUFFER, gpu->framebuffer);
  return tp_gl_check("copying a renderbuffer or multisampled texture");
}

typedef struct {
  TpShared object;
  TpSharedInfo *info;
} Question;

static int describe(TpGpu *gpu, void *argument) {
  const Question *question = argument;
  *question->info = (TpSharedInfo){0};
  if (question->object.kind == TP_SHARED_BUFFER)
    return tp_buffer_check(question->object.name, 0, 0, &question->info->bytes);
  TpImage image;
  if (tp_image_inspect(gpu, question->object, &image) < 0) return -1;
  *question->info = image.info;
  return 0;
}

int tp_gpu_describe(TpGpu *gpu, TpShared object, TpSharedInfo *info) {
  if (tp_gpu_order_after_caller(gpu) < 0) return -1;
  return tp_gpu_call_on_caller(gpu, describe, &(Question){object, info});
}
