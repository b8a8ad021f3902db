#include "core/profile.h"

#include <stdlib.h>

#include "core/error.h"

struct TpProfile {
  TpRefs refs;
  TpProfile *outer;
  _Atomic int64_t totals[TP_COUNTER_COUNT];
  TpMutex lock; /* guards the kernels */
  TpKernelTime *kernels;
  size_t kernel_count, kernel_capacity;
};

TpProfile *tp_profile_create(TpProfile *outer) {
  TpProfile *profile = tp_allocate(sizeof *profile);
  if (!profile) return NULL;
  atomic_init(&profile->refs, 1);
  tp_mutex_init(&profile->lock);
  profile->outer = tp_profile_retain(outer);
  return profile;
}

TpProfile *tp_profile_retain(TpProfile *profile) {
  if (profile) tp_refs_add(&profile->refs);
  return profile;
}

void tp_profile_release(TpProfile *profile) {
  while (profile && tp_refs_drop(&profile->refs)) {
    TpProfile *outer = profile->outer;
    tp_mutex_destroy(&profile->lock);
    free(profile->kernels);
    free(profile);
    profile = outer;
  }
}

void tp_profile_count(TpProfile *profile, TpCounter counter, int64_t amount) {
  for (; profile; profile = profile->outer) profile->totals[counter] += amount;
}

static int append_kernel(TpProfile *profile, TpKernelTime kernel) {
  if (profile->kernel_count == profile->kernel_capacity) {
    size_t capacity = 2 * profile->kernel_capacity + 16;
    TpKernelTime *grown = realloc(profile->kernels, capacity * sizeof *grown);
    if (!grown) return tp_fail_no_memory();
    profile->kernels = grown;
    profile->kernel_capacity = capacity;
  }
  profile->kernels[profile->kernel_count++] = kernel;
  return 0;
}

int tp_profile_add_kernel(TpProfile *profile, TpKernelTime kernel) {
  int status = 0;
  for (; profile && status == 0; profile = profile->outer) {
    tp_mutex_lock(&profile->lock);
    status = append_kernel(profile, kernel);
    tp_mutex_unlock(&profile->lock);
  }
  return status;
}

int64_t tp_profile_total(const TpProfile *profile, TpCounter counter) {
  return profile->totals[counter];
}

bool tp_profile_get_kernel(TpProfile *profile, size_t index, TpKernelTime *kernel) {
  tp_mutex_lock(&profile->lock);
  bool exists = index < profile->kernel_count;
  if (exists) *kernel = profile->kernels[index];
  tp_mutex_unlock(&profile->lock);
  return exists;
}
