/* From the caller's objects into storages. */
#include "gpu/interop/gl/state.h"
#include "gpu/kernels/job.h"
#include "gpu/runtime/pacing.h"

typedef struct {
  TpStorage *output;
  GLuint name;
  int64_t offset;
} BufferImport;

static int import_buffer(TpGpu *gpu, void *argument) {
  const BufferImport *import = argument;
  TpStorage *output = import->output;
  if (tp_buffer_check(import->name, import->offset, output->bytes, NULL) < 0 ||
      tp_storage_prepare(output) < 0)
    return -1;
  /* A texture takes whole texels, which may reach past the end of the caller's buffer. */
  bool direct = output->object->is_buffer;
  TpObject *linear = direct ? output->object : tp_pool_take(gpu, output->bytes, true);
  if (!linear) return -1;
  tp_gl_barrier(gpu, TP_TRANSFER_BARRIERS);
  tp_buffer_copy(import->name, import->offset, linear->name, 0, output->bytes);
  tp_record_transfer(gpu, linear);
  if (direct) return tp_gl_check("importing a buffer");
  int status = tp_storage_write(output, 0, output->bytes, (TpBytes){linear->name});
  tp_pool_give(gpu, linear);
  return status;
}

int tp_gpu_import_buffer(TpStorage *output, uint32_t name, int64_t offset) {
  return tp_share_call(output->gpu, import_buffer, &(BufferImport){output, name, offset});
}

bool tp_gpu_can_borrow(const TpGpu *gpu, int64_t offset, int64_t bytes, int64_t buffer_bytes) {
  /* Shaders read it in 32-bit words, from its start. */
  int64_t end = tp_round_up(offset + bytes, 4);
  return offset % 4 == 0 && end <= tp_min(buffer_bytes, gpu->caps.max_block_bytes);
}

typedef struct {
  TpStorage *output;
  const TpRegion *region;
  const int *channels;
  bool exact;
  TpProfile *profile;
} PixelImport;

/* Sampling quiets a half that is a signalling NaN, so its bits move to an integer texture first. */
static GLuint copy_as_integers(TpGpu *gpu, TpImage *image, const TpRegion *region) {
  GLenum format = tp_pixel_format(TP_UINT16, image->info.channels, false).internal_format;
  GLuint texture = tp_image_scratch_texture(gpu, format, region);
  if (!texture) return 0;
  (gpu->caps.es ? glCopyImageSubDataEXT
                : glCopyImageSubData)(image->object.name, GL_TEXTURE_2D, 0, 0, 0, 0, texture,
                                      GL_TEXTURE_2D, 0, 0, 0, 0, region->columns, region->rows, 1);
  image->info.type = TP_CHANNEL_UINT;
  return tp_gl_check("copying a texture") < 0 ? 0 : texture;
}

/* A 2D texture with the image's pixels, or 0. */
static GLuint make_sampleable(TpGpu *gpu, TpImage *image, const PixelImport *import) {
  const TpRegion *region = import->region;
  if (import->exact && region->dtype == TP_FLOAT16 && gpu->caps.copy_image)
    return copy_as_integers(gpu, image, region);
  if (image->target == GL_TEXTURE_2D) return image->object.name;
  GLuint texture = tp_image_scratch_texture(gpu, tp_image_sized_format(image), region);
  return texture && tp_image_blit(gpu, image, texture, region, false) == 0 ? texture : 0;
}

static void choose_decoding(TpLaunch *launch, const TpSharedInfo *info, TpDType dtype) {
  const char *sampler = "sampler2D", *decode = "decode_normalized";
  if (info->type == TP_CHANNEL_INT || info->type == TP_CHANNEL_UINT) {
    sampler = info->type == TP_CHANNEL_INT ? "isampler2D" : "usampler2D";
    decode = "decode_integers";
  } else if (tp_dtype_is(dtype, TP_KIND_FLOAT)) {
    decode = dtype == TP_FLOAT16 ? "decode_halves" : info->srgb ? "decode_linear" : "decode_floats";
  } else if (info->srgb) {
    decode = "decode_srgb";
  }
  int64_t mask = ((int64_t)1 << 8 * tp_dtype_size(dtype)) - 1;
  tp_launch_alias(launch, "SAMPLER", sampler);
  tp_launch_alias(launch, "DECODE", decode);
  tp_launch_param(launch, "u_mask", mask);
  tp_launch_param(launch, "u_largest", tp_dtype_is(dtype, TP_KIND_SIGNED) ? mask / 2 : mask);
}

static int import_pixels(TpGpu *gpu, void *argument) {
  const PixelImport *import = argument;
  const TpRegion *region = import->region;
  TpImage image;
  if (tp_image_inspect(gpu, region->object, &image) < 0 || tp_image_check(&image, region) < 0 ||
      tp_storage_prepare(import->output) < 0)
    return -1;
  GLuint texture = make_sampleable(gpu, &image, import);
  if (!texture) return -1;

  int order = 0;
  for (int i = 0; i < region->channel_count; i++) order |= import->channels[i] << 2 * i;
  TpLaunch launch;
  tp_launch_init(&launch, "import", import->output, region->dtype);
  choose_decoding(&launch, &image.info, region->dtype);
  tp_launch_define(&launch, "CHANNELS", region->channel_count);
  tp_launch_param(&launch, "u_order", order);
  tp_launch_param(&launch, "u_columns", region->columns);
  tp_launch_part(&launch, tp_glsl_import);
  glActiveTexture(GL_TEXTURE0);
  glBindTexture(GL_TEXTURE_2D, texture);
  glBindSampler(0, gpu->sharing->sampler);
  gpu->profile = import->profile;
  int status = tp_launch_all(&launch, tp_packing(region->dtype)->lanes);
  gpu->profile = NULL;
  glBindSampler(0, 0);
  glBindTexture(GL_TEXTURE_2D, 0);
  return status;
}

int tp_gpu_import_pixels(TpStorage *output, const TpRegion *region, const int *channels, bool exact,
                         TpProfile *profile) {
  if (tp_gpu_order_after_caller(output->gpu) < 0) return -1;
  return tp_share_call(output->gpu, import_pixels,
                       &(PixelImport){output, region, channels, exact, profile});
}
