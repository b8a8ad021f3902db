#include "gpu/shader/listing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/runtime/state.h"
#include "gpu/shader/program.h"
#include "gpu/shader/text.h"

typedef struct {
  TpCommand command;
  bool prints;
} Change;

static void apply_change(TpGpu *gpu, TpCommand *command) {
  gpu->programs->are_printed = ((Change *)command)->prints;
  free(command);
}

int tp_gpu_print_shaders(TpGpu *gpu, bool prints) {
  if (prints == gpu->programs->will_be_printed) return 0;
  Change *change = tp_allocate(sizeof *change);
  if (!change) return -1;
  *change = (Change){{.run = apply_change}, prints};
  if (tp_queue_push(&gpu->queue, &change->command, TP_RUN_WHENEVER) < 0) {
    free(change);
    return -1;
  }
  gpu->programs->will_be_printed = prints;
  return 0;
}

void tp_listing_print(const char *kernel, const char *source) {
  static atomic_int printed;
  TpText text = {0};
  tp_text_add(&text, "// tensorpy shader %d: %s\n", ++printed, kernel);
  for (int line = 1; *source; line++) {
    int length = (int)strcspn(source, "\n");
    tp_text_add(&text, "%4d  %.*s\n", line, length, source);
    source += length + (source[length] == '\n');
  }
  /* One write, so that another device's listing cannot interleave with it. */
  if (!text.failed) (void)fputs(text.data, stderr);
  free(text.data);
}
