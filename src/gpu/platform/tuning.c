#include "gpu/platform/tuning.h"

#include <epoxy/gl.h>
#include <stdlib.h>
#include <string.h>

/* On an H100, a sum along rows takes 1.5 to 3.4 times as long from a wide texture, unless the rows
 * line up with the texture's. The one-kernel reduction saves 5% at 64M values and 30% up to 4M. */
static const TpTuning nvidia = {.shared_memory = true,
                                .runs_on_caller = true,
                                .overlaps_reads = true,
                                .reduces_in_one_kernel = true,
                                .layer_width = 4,
                                .group_size = 256,
                                .matmul_blocks = 4,
                                .log2_work_per_submission = 37};

static const TpTuning llvmpipe = {.prefer_fragment = true,
                                  .runs_every_branch = true,
                                  .group_size = 256,
                                  .matmul_blocks = 4,
                                  .log2_work_per_submission = 31};

/* For a GPU that nobody has measured, down to a Raspberry Pi. */
static const TpTuning unmeasured = {.shared_memory = true,
                                    .layer_width = 16,
                                    .group_size = 256,
                                    .matmul_blocks = 4,
                                    .log2_work_per_submission = 30};

TpTuning tp_tuning_choose(const TpAdapter *adapter) {
  /* The tests set this to take, on llvmpipe, the paths that hardware takes. */
  const char *wanted = getenv("_TENSORPY_GENERIC_TUNING");
  if (wanted && strcmp(wanted, "unmeasured") == 0) return unmeasured;
  if (wanted) {
    TpTuning tuning = nvidia;
    tuning.log2_work_per_submission = unmeasured.log2_work_per_submission;
    return tuning;
  }
  /* A layer over Direct3D or Vulkan has the card's name in its own, but is another driver. */
  if (strcmp((const char *)glGetString(GL_VENDOR), "NVIDIA Corporation") == 0) return nvidia;
  return strstr(adapter->name, "llvmpipe") ? llvmpipe : unmeasured;
}
