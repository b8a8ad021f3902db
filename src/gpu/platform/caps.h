/* What the current context can do, and which forms of the kernels suit its driver. */
#ifndef TP_GPU_PLATFORM_CAPS_H
#define TP_GPU_PLATFORM_CAPS_H

#include "gpu/api/device.h"

typedef struct {
  bool es;                 /* the context's API, which decides the GLSL dialect */
  int gl_version;          /* 43 for 4.3 */
  bool compute;            /* compute shaders may be used */
  bool prefer_fragment;    /* portable kernels run as fragment shaders */
  bool shared_memory;      /* kernels that work together in shared memory pay off */
  bool skips_branches;     /* a branch that no invocation takes costs nothing */
  bool persistent_mapping; /* buffers can stay mapped while the GPU uses them */
  bool timer_queries;
  bool compiles_ahead; /* the driver compiles shaders side by side, without being waited for */
  bool copy_image;
  bool reads_textures;        /* textures can be read back without a framebuffer */
  bool overlaps_reads;        /* a second context's downloads run while this one's kernels do */
  bool reduces_in_one_kernel; /* a dispatch's last workgroup can read what the others stored */
  int layer_width;            /* of storage textures, in texels, or 0 if they have no layers */
  int min_layer_width;        /* the driver pads narrower ones to several times their bytes */
  int max_layers;
  bool mixes_buffers;      /* the texture backend may keep a storage in a buffer */
  bool adds_metadata;      /* to a texture, before it rounds that up; see memory/object.c */
  int launches_per_flush;  /* at most, or 0: the GPU sees none of them until then */
  bool runs_on_caller;     /* sharing is faster when run on the caller's thread */
  int64_t max_block_bytes; /* of a buffer that a shader reads */
  int64_t shared_bytes;    /* of a workgroup */
  int max_invocations;     /* of a workgroup */
  int multiprocessors;     /* or 0 if the driver does not say */
  int group_size;          /* invocations in a workgroup */
  int matmul_blocks;       /* of 4x4 results that one invocation may keep in registers: 1, 2 or 4 */
  /* The most element operations in one submission: small GPUs reset a job that takes 500 ms. */
  int64_t work_per_submission;
  bool tries_own_division; /* it is quicker than the library's, if a probe finds it right */
  TpArithmetic arithmetic; /* filled in by the probes */
  bool flushes_each_draw;
  bool has_many_registers;  /* over 200 for each invocation of a workgroup */
  bool halves_matmul_block; /* where there is room for just one block, only two rows of it */
  bool times_submissions;   /* they are sized by measured time, within that bound */
  /* For a driver that allocates the shared memory of all of a dispatch's groups at once; or 0. */
  int64_t shared_bytes_per_submission;
} TpCaps;

/* Whether an invocation has about 64 registers. Kernels that would spill them take other forms. */
static inline bool tp_caps_has_few_registers(const TpCaps *caps) {
  return caps->matmul_blocks == 1;
}

/* `info->adapter` and `info->backend` are given; the limits in it are filled in. */
int tp_caps_query(bool min_limits, TpGpuInfo *info, TpCaps *caps);
/* What is known of doubles without a probe. */
TpDoubles tp_caps_doubles(const TpAdapter *adapter);
/* Takes these choices, but for those that the device or another choice rules out. */
void tp_caps_set_choices(TpCaps *caps, const TpGpuInfo *info, TpChoices choices);
TpChoices tp_caps_choices(const TpCaps *caps);

#endif
