#include "gpu/platform/tuning.h"

#include <epoxy/gl.h>
#include <stdlib.h>
#include <string.h>

/* On an H100, a sum along rows takes 1.5 to 3.4 times as long from a wide texture, unless the rows
 * line up with the texture's. The one-kernel reduction saves 5% at 64M values and 30% up to 4M.
 * Frequent flushes save a replay of 30 to 60 small kernels 30 to 50 microseconds. */
static const TpTuning nvidia = {.shared_memory = true,
                                .runs_on_caller = true,
                                .overlaps_reads = true,
                                .reduces_in_one_kernel = true,
                                .has_many_registers = true,
                                .layer_width = 4,
                                .group_size = 256,
                                .matmul_blocks = 4,
                                .launches_per_flush = 16,
                                .log2_work_per_submission = 37};

static const TpTuning llvmpipe = {.prefer_fragment = true,
                                  .runs_every_branch = true,
                                  .compiles_at_launch = true,
                                  .group_size = 256,
                                  .matmul_blocks = 4,
                                  .log2_work_per_submission = 31};

/* For a GPU that nobody has measured, down to a Raspberry Pi. Mali and V3D have 64 registers, and
 * their drivers allocate shared memory for every group of a dispatch; Mali's does so once for each
 * core, of which an RK3588 counts 19. */
static const TpTuning unmeasured = {.shared_memory = true,
                                    .layer_width = 16,
                                    .group_size = 128,
                                    .matmul_blocks = 1,
                                    .halves_matmul_block = true,
                                    .log2_work_per_submission = 30,
                                    .times_submissions = true,
                                    .shared_bytes_per_submission = 2 * TP_MIB};

/* GPUs with more registers, and with shared memory on the chip. The blocks are the most that
 * tools/drivers/compilers.py finds not to spill; it has no compiler for Intel or for layers over
 * NVIDIA's driver. */
static const struct {
  const char *name; /* part of the vendor's or the renderer's */
  int min_layer_width, matmul_blocks;
  bool adds_metadata;
} larger_gpus[] = {{"AMD", 16, 4},         {"Radeon", 16, 4}, {"NVIDIA", 0, 4},
                   {"Intel", 8, 2},        {"Apple", 32, 2},  {"freedreno", 64, 4, true},
                   {"Adreno", 64, 4, true}};

static TpTuning guess(const char *vendor, const char *renderer) {
  TpTuning tuning = unmeasured;
  if (strstr(renderer, "Mali")) {
    /* V3D's compiler keeps all of a block's products beside its totals, and Mali's does not. */
    tuning.halves_matmul_block = false;
    tuning.min_layer_width = 16;
  }
  for (int i = 0; i < TP_COUNT_OF(larger_gpus); i++) {
    if (!strstr(vendor, larger_gpus[i].name) && !strstr(renderer, larger_gpus[i].name)) continue;
    tuning.min_layer_width = larger_gpus[i].min_layer_width;
    tuning.adds_metadata = larger_gpus[i].adds_metadata;
    tuning.halves_matmul_block = false;
    tuning.group_size = 256;
    tuning.matmul_blocks = larger_gpus[i].matmul_blocks;
    tuning.log2_work_per_submission = 34;
    tuning.shared_bytes_per_submission = 0;
  }
  return tuning;
}

TpTuning tp_tuning_choose(const TpAdapter *adapter) {
  /* The tests set this to take, on llvmpipe, the paths that hardware takes. */
  const char *wanted = getenv("_TENSORPY_GENERIC_TUNING");
  if (wanted && strcmp(wanted, "unmeasured") == 0) return unmeasured;
  if (wanted) {
    TpTuning tuning = nvidia;
    tuning.log2_work_per_submission = unmeasured.log2_work_per_submission;
    return tuning;
  }
  const char *vendor = (const char *)glGetString(GL_VENDOR);
  /* A layer over Direct3D or Vulkan has the card's name in its own, but is another driver. */
  if (strcmp(vendor, "NVIDIA Corporation") == 0) return nvidia;
  return strstr(adapter->name, "llvmpipe") ? llvmpipe : guess(vendor, adapter->name);
}
