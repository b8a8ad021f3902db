#include "gpu/platform/caps.h"

#include <epoxy/gl.h>
#include <string.h>

#include "gpu/platform/tuning.h"

enum { MAX_COMPILER_THREADS = 16 };

typedef struct {
  int64_t texture_side, invocations, storage_blocks, block_bytes, shared_bytes, layers;
} Limits;

/* What each level's specification guarantees. */
static const Limits guaranteed[TP_LEVEL_BEST] = {
    [TP_LEVEL_ES30] = {.texture_side = 2048},
    [TP_LEVEL_ES31] = {2048, 128, 4, 128 * TP_MIB, 16 * TP_KIB, 256},
    [TP_LEVEL_GL] = {16384, 1024, 8, 16 * TP_MIB, 32 * TP_KIB, 2048},
};

static int64_t get_integer(GLenum name) {
  GLint64 value = 0;
  glGetInteger64v(name, &value);
  return value;
}

static Limits query_limits(bool compute) {
  Limits limits = {.texture_side = get_integer(GL_MAX_TEXTURE_SIZE)};
  if (!compute) return limits;
  limits.invocations = get_integer(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
  limits.storage_blocks = get_integer(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS);
  limits.block_bytes = get_integer(GL_MAX_SHADER_STORAGE_BLOCK_SIZE);
  limits.shared_bytes = get_integer(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  limits.layers = get_integer(GL_MAX_ARRAY_TEXTURE_LAYERS);
  return limits;
}

static bool is_zink(const TpAdapter *adapter) { return strncmp(adapter->name, "zink", 4) == 0; }

/* Once several contexts have been busy together, zink 22.3 signals fences early. No probe can show
 * a race, and a mapping that is made after the fence waits for itself. */
static bool maps_persistently(const TpAdapter *adapter, bool es) {
  return !is_zink(adapter) &&
         epoxy_has_gl_extension(es ? "GL_EXT_buffer_storage" : "GL_ARB_buffer_storage");
}

/* The work of a submission that a large GPU finishes in milliseconds. */
static const int64_t large_submission = (int64_t)1 << 37;

/* A long submission resets these GPUs, and one with many groups exhausts their memory. */
static bool needs_small_submissions(const TpAdapter *adapter) {
  return strstr(adapter->name, "Mali") || strstr(adapter->name, "V3D");
}

void tp_caps_set_choices(TpCaps *caps, const TpGpuInfo *info, TpChoices choices) {
  caps->prefer_fragment =
      !caps->compute || (choices.prefer_fragment && info->backend != TP_BACKEND_BUFFER);
  /* The kernels that share memory keep their scratch in buffers, which a draw cannot fill. */
  caps->shared_memory = !caps->prefer_fragment && choices.shared_memory;
  caps->reduces_in_one_kernel = caps->shared_memory && choices.reduces_in_one_kernel;
  /* A draw fills one layer only. */
  bool has_layers = !caps->prefer_fragment && choices.layer_width;
  caps->layer_width = has_layers ? (int)tp_max(choices.layer_width, caps->min_layer_width) : 0;
  caps->group_size = caps->max_invocations >= choices.group_size ? choices.group_size : 128;
  caps->matmul_blocks = choices.matmul_blocks;
  if (choices.large_submissions && !needs_small_submissions(&info->adapter)) {
    caps->work_per_submission = large_submission;
    caps->shared_bytes_per_submission = 0;
  }
}

TpChoices tp_caps_choices(const TpCaps *caps) {
  return (TpChoices){.prefer_fragment = caps->prefer_fragment,
                     .shared_memory = caps->shared_memory,
                     .reduces_in_one_kernel = caps->reduces_in_one_kernel,
                     .layer_width = caps->layer_width,
                     .group_size = caps->group_size,
                     .matmul_blocks = caps->matmul_blocks,
                     .large_submissions = caps->work_per_submission >= large_submission &&
                                          !caps->shared_bytes_per_submission};
}

int tp_caps_query(bool min_limits, TpGpuInfo *info, TpCaps *caps) {
  TpLevel level = info->adapter.level;
  bool buffers = info->backend == TP_BACKEND_BUFFER;
  bool compute = level != TP_LEVEL_ES30;
  if (buffers && !compute)
    return tp_fail(TP_ERROR_VALUE, "the buffer backend needs compute shaders, which level 'es30' "
                                   "lacks; use the texture backend");
  TpTuning tuning = tp_tuning_choose(&info->adapter);
  Limits limits = min_limits ? guaranteed[level] : query_limits(compute);
  bool es = !epoxy_is_desktop_gl();
  if (!es && epoxy_gl_version() < 42 && !epoxy_has_gl_extension("GL_ARB_texture_storage"))
    return tp_fail(TP_ERROR_DEVICE, "the driver is too old: it lacks GL_ARB_texture_storage");
  *caps = (TpCaps){
      .es = es,
      .gl_version = epoxy_gl_version(),
      .compute = compute,
      .tries_own_division = tuning.runs_every_branch,
      .skips_branches = !tuning.runs_every_branch,
      .has_many_registers = tuning.has_many_registers,
      .runs_on_caller = tuning.runs_on_caller,
      .launches_per_flush = tuning.launches_per_flush,
      .persistent_mapping = !min_limits && maps_persistently(&info->adapter, es),
      /* After hundreds of draws with no flush, a thread of zink 26.2 can wait forever on memory
       * that has been freed. This too is a race. */
      .flushes_each_draw = is_zink(&info->adapter),
      .halves_matmul_block = tuning.halves_matmul_block,
      .times_submissions = tuning.times_submissions,
      .shared_bytes_per_submission = tuning.shared_bytes_per_submission,
      .timer_queries = !es && !info->adapter.software,
      .compiles_ahead =
          !tuning.compiles_at_launch && epoxy_has_gl_extension("GL_KHR_parallel_shader_compile"),
      .copy_image = epoxy_has_gl_extension(es ? "GL_EXT_copy_image" : "GL_ARB_copy_image"),
      .reads_textures = !min_limits && epoxy_has_gl_extension("GL_ARB_get_texture_sub_image"),
      .overlaps_reads = tuning.overlaps_reads,
      .min_layer_width = tuning.min_layer_width,
      .adds_metadata = tuning.adds_metadata,
      .max_layers = (int)limits.layers,
      .max_block_bytes = limits.block_bytes,
      .shared_bytes = limits.shared_bytes,
      .multiprocessors = epoxy_has_gl_extension("GL_NV_shader_thread_group")
                             ? (int)get_integer(GL_SM_COUNT_NV)
                             : 0,
      .max_invocations = (int)limits.invocations,
      .work_per_submission = (int64_t)1 << tuning.log2_work_per_submission,
  };
  if (caps->compiles_ahead) glMaxShaderCompilerThreadsKHR(MAX_COMPILER_THREADS);
  tp_caps_set_choices(caps, info,
                      (TpChoices){.prefer_fragment = tuning.prefer_fragment,
                                  .shared_memory = tuning.shared_memory,
                                  .reduces_in_one_kernel = tuning.reduces_in_one_kernel,
                                  .layer_width = tuning.layer_width,
                                  .group_size = tuning.group_size,
                                  .matmul_blocks = tuning.matmul_blocks});
  /* Storage textures have power-of-two widths. */
  int64_t width = (int64_t)1 << tp_log2_down(limits.texture_side);
  info->has_scattered_stores = compute;
  info->max_texture_side = (int)limits.texture_side;
  info->max_bytes = buffers ? limits.block_bytes / TP_MAX_ITEM_BYTES * TP_MAX_ITEM_BYTES
                            : width * limits.texture_side * TP_MAX_ITEM_BYTES;
  bool has_many_blocks = tuning.shared_memory && limits.storage_blocks >= TP_MAX_SOURCES;
  caps->mixes_buffers = compute && (caps->adds_metadata || has_many_blocks);
  /* Where every source may be a buffer, one storage block is left for the output. */
  info->max_sources = buffers || caps->mixes_buffers
                          ? (int)tp_min(limits.storage_blocks - 1, TP_MAX_SOURCES)
                          : TP_MAX_SOURCES;
  return 0;
}

TpDoubles tp_caps_doubles(const TpAdapter *adapter) {
  if (adapter->level != TP_LEVEL_GL) return TP_DOUBLES_ABSENT;
  /* These GPUs have no hardware for doubles, and even a probe would be slow to compile. */
  bool is_known = strstr(adapter->name, "Apple") || strstr(adapter->name, "Adreno") ||
                  strncmp(adapter->name, "FD", 2) == 0;
  return is_known ? TP_DOUBLES_EMULATED : TP_DOUBLES_UNKNOWN;
}
