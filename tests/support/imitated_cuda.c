/* Stands in for libcuda, in host memory, so that the hand-over is tested on any driver. It is as
 * strict as CUDA may be: calls need a current context, and a copy happens only once something
 * waits for it. */
#include <epoxy/gl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, NO_CONTEXT = 201, NOT_MAPPED = 211 };

typedef struct {
  GLuint buffer;
  void *mapped;
} Resource;

/* Tests read and set these. */
atomic_int imitated_blocks, imitated_resources, imitated_context_waits, imitated_refusals;

static _Thread_local int depth;
static _Thread_local struct {
  void *to, *from;
  size_t bytes;
} pending;

static int finish_copy(void) {
  if (pending.bytes) memcpy(pending.to, pending.from, pending.bytes);
  pending.bytes = 0;
  return depth ? 0 : NO_CONTEXT;
}

int cuInit(unsigned flags) { return 0; }

int cuGetErrorString(int result, const char **text) {
  *text = result == OUT_OF_MEMORY ? "out of memory" : "an imitated error";
  return 0;
}

int cuGLGetDevices_v2(unsigned *count, int *devices, unsigned room, int list) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  *count = 1;
  *devices = 0;
  return visible && !*visible ? NO_DEVICE : 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  *context = &imitated_blocks;
  return 0;
}

int cuCtxPushCurrent_v2(void *context) {
  depth++;
  return 0;
}

int cuCtxPopCurrent_v2(void **context) { return depth-- ? 0 : NO_CONTEXT; }

int cuCtxSynchronize(void) {
  imitated_context_waits++;
  return finish_copy();
}

int cuStreamCreate(void **stream, unsigned flags) {
  *stream = &imitated_resources;
  return depth ? 0 : NO_CONTEXT;
}

int cuStreamSynchronize(void *stream) { return finish_copy(); }

int cuMemAlloc_v2(void **address, size_t bytes) {
  if (!depth) return NO_CONTEXT;
  if (imitated_refusals > 0 && imitated_refusals--) return OUT_OF_MEMORY;
  *address = malloc(bytes);
  imitated_blocks++;
  return 0;
}

int cuMemFree_v2(void *address) {
  if (!depth) return NO_CONTEXT;
  free(address);
  imitated_blocks--;
  return 0;
}

int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t bytes, void *stream) {
  int status = finish_copy();
  pending.to = to;
  pending.from = from;
  pending.bytes = bytes;
  return status;
}

int cuMemcpyDtoH_v2(void *to, void *from, size_t bytes) {
  memcpy(to, from, bytes);
  return 0;
}

int cuGraphicsGLRegisterBuffer(Resource **resource, GLuint buffer, unsigned flags) {
  if (!depth) return NO_CONTEXT;
  *resource = calloc(1, sizeof **resource);
  (*resource)->buffer = buffer;
  imitated_resources++;
  return 0;
}

int cuGraphicsUnregisterResource(Resource *resource) {
  if (!depth || !glIsBuffer(resource->buffer)) abort();
  free(resource);
  imitated_resources--;
  return 0;
}

int cuGraphicsMapResources(unsigned count, Resource **resources, void *stream) {
  GLint bytes = 0;
  glFinish();
  glBindBuffer(GL_ARRAY_BUFFER, resources[0]->buffer);
  glGetBufferParameteriv(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, &bytes);
  resources[0]->mapped =
      glMapBufferRange(GL_ARRAY_BUFFER, 0, bytes, GL_MAP_READ_BIT | GL_MAP_WRITE_BIT);
  return depth ? 0 : NO_CONTEXT;
}

int cuGraphicsResourceGetMappedPointer_v2(void **address, size_t *bytes, Resource *resource) {
  *address = resource->mapped;
  return resource->mapped ? 0 : NOT_MAPPED;
}

int cuGraphicsUnmapResources(unsigned count, Resource **resources, void *stream) {
  int status = finish_copy();
  resources[0]->mapped = NULL;
  glUnmapBuffer(GL_ARRAY_BUFFER);
  glBindBuffer(GL_ARRAY_BUFFER, 0);
  return status;
}
