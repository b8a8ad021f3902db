/* Faults for the tests to inject, which faults.py compiles and loads. The extension has no hooks:
 * this replaces libepoxy's pointers to GL, and the extension's own pointers to the allocators. GL
 * faults reach only the contexts that the extension makes while this is installed. On Windows it
 * leaves the allocators alone. */
#include <epoxy/gl.h>
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _WIN32
#include <epoxy/wgl.h>
#define current_context wglGetCurrentContext
#define CONTEXT_FUNCTIONS(X) X(wglCreateContextAttribsARB) X(wglDeleteContext)
#else
#include <dlfcn.h>
#include <epoxy/egl.h>
#include <link.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#define current_context eglGetCurrentContext
#define CONTEXT_FUNCTIONS(X) X(eglCreateContext) X(eglDestroyContext)
#endif

/* What faults.py sets and reads, by name. */

/* Allocations and GL objects are numbered from 0 as they are asked for. These fail. */
atomic_llong attempts, first_failing = -1, last_failing = -1;
atomic_llong capacity = -1;      /* of the card, in bytes */
atomic_llong starved_draws;      /* so many more kernels run out of memory */
atomic_llong rejected_draws;     /* so many more get another error */
atomic_llong draws_until_reset;  /* if positive */
atomic_llong rejected_reads;     /* so many more reads of a texture or buffer get an error */
atomic_llong reads_until_reset;  /* if positive */
atomic_llong reset_sets_errors;  /* a lost context gives GL_CONTEXT_LOST */
atomic_llong reset_stops_fences; /* its fences are never reached */
atomic_llong refuses_robustness;
atomic_llong holding_fences; /* none is reached */
atomic_llong holding, held;  /* kernels block in the driver; so many are blocked */
atomic_llong live_blocks, live_objects, live_programs, gpu_bytes, peak_gpu_bytes;
atomic_llong store_barriers;          /* barriers that later stores wait at */
atomic_llong fetch_barriers;          /* those for texture fetches alone */
atomic_llong unflushed, submissions;  /* kernels since a flush; flushes that followed one */
atomic_llong skipping;                /* kernels do nothing, and so take no time */
atomic_llong kernels, most_unflushed; /* draws and dispatches; the most between two flushes */
atomic_llong groups, most_groups;     /* of all dispatches; of the largest */
atomic_llong held_waits;              /* for fences that are held */
char canary[64];
atomic_llong canary_sightings; /* in shader source */
char rewrites[2048];           /* of shader source: old and new texts in turn, and an empty one */

static bool must_fail(void) {
  int64_t number = attempts++;
  return number >= first_failing && number <= last_failing;
}

static bool take_one(atomic_llong *count) { return *count > 0 && (*count)-- > 0; }

/* What is alive */

typedef enum { BLOCK, TEXTURE, BUFFER, PROGRAM, SHADER, FENCE } Kind;

typedef struct {
  uintptr_t kind, context, name;
  int64_t bytes;
} Item;

static pthread_mutex_t items_lock = PTHREAD_MUTEX_INITIALIZER;
static void *items;

static int compare(const void *a, const void *b) { return memcmp(a, b, offsetof(Item, bytes)); }

static void count_item(const Item *item, int64_t sign) {
  *(item->kind == BLOCK ? &live_blocks : &live_objects) += sign;
  if (item->kind == PROGRAM) live_programs += sign;
  gpu_bytes += sign * item->bytes;
  if (gpu_bytes > peak_gpu_bytes) peak_gpu_bytes = gpu_bytes;
}

static Item key_of(Kind kind, uintptr_t name) {
  bool named_by_address = kind == BLOCK || kind == FENCE;
  return (Item){kind, named_by_address ? 0 : (uintptr_t)current_context(), name};
}

static void forget(Kind kind, uintptr_t name) {
  Item key = key_of(kind, name);
  pthread_mutex_lock(&items_lock);
  Item **found = tfind(&key, &items, compare);
  if (found) {
    Item *item = *found;
    count_item(item, -1);
    tdelete(item, &items, compare);
    free(item);
  }
  pthread_mutex_unlock(&items_lock);
}

static void remember(Kind kind, uintptr_t name, int64_t bytes) {
  if (!name) return;
  forget(kind, name);
  Item *item = malloc(sizeof *item);
  *item = key_of(kind, name);
  item->bytes = bytes;
  pthread_mutex_lock(&items_lock);
  tsearch(item, &items, compare);
  count_item(item, 1);
  pthread_mutex_unlock(&items_lock);
}

/* The host */

#ifndef _WIN32
static void *tracked(void *block) {
  remember(BLOCK, (uintptr_t)block, 0);
  return block;
}

static void *fake_malloc(size_t bytes) { return must_fail() ? NULL : tracked(malloc(bytes)); }

static void *fake_calloc(size_t count, size_t bytes) {
  return must_fail() ? NULL : tracked(calloc(count, bytes));
}

static void *fake_realloc(void *block, size_t bytes) {
  if (must_fail()) return NULL;
  forget(BLOCK, (uintptr_t)block);
  return tracked(realloc(block, bytes));
}

static void fake_free(void *block) {
  forget(BLOCK, (uintptr_t)block);
  free(block);
}

static void *fake_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
  return must_fail() ? MAP_FAILED : tracked(mmap(at, bytes, protection, flags, file, offset));
}

static int fake_munmap(void *block, size_t bytes) {
  forget(BLOCK, (uintptr_t)block);
  return munmap(block, bytes);
}

static void *fake_tsearch(const void *key, void **root, int (*order)(const void *, const void *)) {
  return must_fail() ? NULL : tsearch(key, root, order);
}

static int fake_eventfd(unsigned count, int flags) {
  if (!must_fail()) return eventfd(count, flags);
  errno = EMFILE;
  return -1;
}

static int fake_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*run)(void *), void *argument) {
  return must_fail() ? EAGAIN : pthread_create(thread, attributes, run, argument);
}

/* Python's allocators, whose types do not matter here. */
void *PyErr_NoMemory(void);
#define FAKE_PYTHON(name, failure, parameters, arguments)                                          \
  void *name parameters;                                                                           \
  static void *fake_##name parameters { return must_fail() ? (failure) : name arguments; }
FAKE_PYTHON(PyMem_Malloc, NULL, (size_t bytes), (bytes))
FAKE_PYTHON(PyMem_Calloc, NULL, (size_t count, size_t bytes), (count, bytes))
FAKE_PYTHON(_PyObject_New, PyErr_NoMemory(), (void *type), (type))
FAKE_PYTHON(PyType_GenericAlloc, PyErr_NoMemory(), (void *type, ssize_t count), (type, count))
FAKE_PYTHON(PyCapsule_New, PyErr_NoMemory(), (void *at, char *name, void *end), (at, name, end))
FAKE_PYTHON(PyList_New, PyErr_NoMemory(), (ssize_t count), (count))
FAKE_PYTHON(PyTuple_New, PyErr_NoMemory(), (ssize_t count), (count))

// clang-format off
#define HOST_FUNCTIONS(X) \
  X(malloc) X(calloc) X(realloc) X(free) X(mmap) X(munmap) X(tsearch) X(eventfd) \
  X(pthread_create) X(PyMem_Malloc) X(PyMem_Calloc) X(_PyObject_New) X(PyType_GenericAlloc) \
  X(PyCapsule_New) X(PyList_New) X(PyTuple_New)
// clang-format on

static void *host_fake(const char *symbol) {
#define X(name)                                                                                    \
  if (strcmp(symbol, #name) == 0) return (void *)fake_##name;
  HOST_FUNCTIONS(X)
#undef X
  return strcmp(symbol, "mmap64") == 0 ? (void *)fake_mmap : NULL;
}

/* Rewrites the table through which the extension calls other libraries, for good. */
void replace_allocators(const char *extension) {
  struct link_map *library = NULL;
  dlinfo(dlopen(extension, RTLD_NOW | RTLD_NOLOAD), RTLD_DI_LINKMAP, &library);
  uintptr_t entries[DT_NUM] = {0};
  for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag < DT_NUM) entries[entry->d_tag] = entry->d_un.d_ptr;
  const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
  uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
  for (int table = 0; table < 2; table++) {
    const Elf64_Rela *rows = (const Elf64_Rela *)entries[tables[table][0]];
    for (size_t i = 0; i < entries[tables[table][1]] / sizeof *rows; i++) {
      const Elf64_Sym *symbol = (const Elf64_Sym *)entries[DT_SYMTAB] + ELF64_R_SYM(rows[i].r_info);
      void *fake = host_fake((const char *)entries[DT_STRTAB] + symbol->st_name);
      if (!fake) continue;
      uintptr_t slot = library->l_addr + rows[i].r_offset;
      mprotect((void *)(slot / page * page), page, PROT_READ | PROT_WRITE);
      *(void **)slot = fake;
    }
  }
}
#endif

/* The driver */

// clang-format off
#define GL_FUNCTIONS(X) \
  CONTEXT_FUNCTIONS(X) X(glGetError) X(glGetGraphicsResetStatus) \
  X(glGetGraphicsResetStatusARB) X(glGetGraphicsResetStatusEXT) X(glGetGraphicsResetStatusKHR) \
  X(glGenTextures) X(glDeleteTextures) X(glTexStorage2D) X(glGenBuffers) X(glDeleteBuffers) \
  X(glBufferData) X(glBufferStorage) X(glBufferStorageEXT) X(glMapBufferRange) \
  X(glCreateProgram) X(glDeleteProgram) X(glCreateShader) X(glDeleteShader) X(glShaderSource) \
  X(glFenceSync) X(glDeleteSync) X(glClientWaitSync) X(glDrawArrays) X(glDispatchCompute) \
  X(glReadPixels) X(glGetTextureSubImage) X(glTexStorage3D) X(glCopyBufferSubData) X(glFlush) \
  X(glFinish) X(glMemoryBarrier)
// clang-format on

#define X(name) static __typeof__(epoxy_##name) real_##name;
GL_FUNCTIONS(X)
#undef X

typedef struct {
  _Atomic(void *) handle;
  atomic_bool hears_of_resets, lost, told;
  atomic_uint error;
} Context;

enum { MAX_CONTEXTS = 16 };
static Context contexts[MAX_CONTEXTS];

static Context *find_context(void *handle) {
  for (int i = 0; i < MAX_CONTEXTS; i++)
    if (contexts[i].handle == handle) return &contexts[i];
  return NULL;
}

static Context *watched(void) { return current_context() ? find_context(current_context()) : NULL; }

void reset_gpu(void) {
  for (int i = 0; i < MAX_CONTEXTS; i++) contexts[i].lost = true;
}

static bool is_lost(void) { return watched() && watched()->lost; }

static bool has_value(const int *attributes, int end, int value) {
  while (*attributes != end && attributes[1] != value) attributes += 2;
  return *attributes != end;
}

static bool refuses_context(bool hears) { return (hears && refuses_robustness) || must_fail(); }

static void *watch(void *handle, bool hears) {
  if (handle) *find_context(NULL) = (Context){handle, hears};
  return handle;
}

static void *unwatch(void *handle) {
  if (find_context(handle)) find_context(handle)->handle = NULL;
  return handle;
}

#ifdef _WIN32
/* Windows's drivers refuse to share with a context that is current on another thread. Wine only
 * refuses to make it current on this one. */
static bool is_current_elsewhere(HDC surface, HGLRC handle) {
  HDC surface_before = wglGetCurrentDC();
  HGLRC before = wglGetCurrentContext();
  if (!handle || handle == before) return false;
  bool is_busy = !wglMakeCurrent(surface, handle) && GetLastError() == ERROR_BUSY;
  wglMakeCurrent(surface_before, before);
  return is_busy;
}

static HGLRC fake_wglCreateContextAttribsARB(HDC surface, HGLRC share, const int *attributes) {
  bool hears = has_value(attributes, 0, WGL_LOSE_CONTEXT_ON_RESET_ARB);
  if (refuses_context(hears) || is_current_elsewhere(surface, share)) return NULL;
  return watch(real_wglCreateContextAttribsARB(surface, share, attributes), hears);
}

static BOOL fake_wglDeleteContext(HGLRC handle) { return real_wglDeleteContext(unwatch(handle)); }
#else
static EGLContext fake_eglCreateContext(EGLDisplay display, EGLConfig config, EGLContext share,
                                        const EGLint *attributes) {
  bool hears = has_value(attributes, EGL_NONE, EGL_LOSE_CONTEXT_ON_RESET);
  if (refuses_context(hears)) return EGL_NO_CONTEXT;
  return watch(real_eglCreateContext(display, config, share, attributes), hears);
}

static EGLBoolean fake_eglDestroyContext(EGLDisplay display, EGLContext handle) {
  return real_eglDestroyContext(display, unwatch(handle));
}
#endif

static GLenum fake_glGetError(void) {
  if (is_lost()) return reset_sets_errors ? GL_CONTEXT_LOST : GL_NO_ERROR;
  GLenum error = watched() ? atomic_exchange(&watched()->error, GL_NO_ERROR) : GL_NO_ERROR;
  return error ? error : real_glGetError();
}

/* It is told once, which is all that GL promises. */
#define FAKE_RESET_QUERY(name)                                                                     \
  static GLenum fake_##name(void) {                                                                \
    if (!is_lost() || !watched()->hears_of_resets) return real_##name();                           \
    return atomic_exchange(&watched()->told, true) ? GL_NO_ERROR : GL_UNKNOWN_CONTEXT_RESET;       \
  }
FAKE_RESET_QUERY(glGetGraphicsResetStatus)
FAKE_RESET_QUERY(glGetGraphicsResetStatusARB)
FAKE_RESET_QUERY(glGetGraphicsResetStatusEXT)
FAKE_RESET_QUERY(glGetGraphicsResetStatusKHR)

static bool lacks_memory(int64_t bytes) {
  if (!watched()) return false;
  bool lacks = must_fail() || (bytes > 0 && capacity >= 0 && gpu_bytes + bytes > capacity);
  if (lacks) watched()->error = GL_OUT_OF_MEMORY;
  return lacks;
}

static uintptr_t made(Kind kind, uintptr_t name) {
  if (watched()) remember(kind, name, 0);
  return name;
}

/* Whether the object that is bound there may have these bytes. */
static bool gets_storage(Kind kind, GLenum binding, int64_t bytes) {
  if (lacks_memory(bytes)) return false;
  GLint name = 0;
  glGetIntegerv(binding, &name);
  if (watched()) remember(kind, (uintptr_t)name, bytes);
  return true;
}

/* The extension makes and deletes these one at a time. */
#define FAKE_NAMES(plural, kind)                                                                   \
  static void fake_glGen##plural(GLsizei count, GLuint *name) {                                    \
    real_glGen##plural(count, name);                                                               \
    made(kind, *name);                                                                             \
  }                                                                                                \
  static void fake_glDelete##plural(GLsizei count, const GLuint *name) {                           \
    forget(kind, *name);                                                                           \
    real_glDelete##plural(count, name);                                                            \
  }
FAKE_NAMES(Textures, TEXTURE)
FAKE_NAMES(Buffers, BUFFER)

static void fake_glTexStorage2D(GLenum target, GLsizei levels, GLenum format, GLsizei width,
                                GLsizei height) {
  if (gets_storage(TEXTURE, GL_TEXTURE_BINDING_2D, 16LL * width * height))
    real_glTexStorage2D(target, levels, format, width, height);
}

static void fake_glTexStorage3D(GLenum target, GLsizei levels, GLenum format, GLsizei width,
                                GLsizei height, GLsizei layers) {
  if (gets_storage(TEXTURE, GL_TEXTURE_BINDING_2D_ARRAY, 16LL * width * height * layers))
    real_glTexStorage3D(target, levels, format, width, height, layers);
}

/* It gives buffers their storage at GL_COPY_WRITE_BUFFER. */
#define FAKE_BUFFER_STORAGE(name)                                                                  \
  static void fake_##name(GLenum target, GLsizeiptr bytes, const void *data, GLenum use) {         \
    if (gets_storage(BUFFER, GL_COPY_WRITE_BUFFER_BINDING, bytes))                                 \
      real_##name(target, bytes, data, use);                                                       \
  }
FAKE_BUFFER_STORAGE(glBufferData)
FAKE_BUFFER_STORAGE(glBufferStorage)
FAKE_BUFFER_STORAGE(glBufferStorageEXT)

static void *fake_glMapBufferRange(GLenum target, GLintptr offset, GLsizeiptr bytes,
                                   GLbitfield access) {
  return lacks_memory(0) ? NULL : real_glMapBufferRange(target, offset, bytes, access);
}

static GLuint fake_glCreateProgram(void) {
  return lacks_memory(0) ? 0 : (GLuint)made(PROGRAM, real_glCreateProgram());
}

static GLuint fake_glCreateShader(GLenum stage) {
  return lacks_memory(0) ? 0 : (GLuint)made(SHADER, real_glCreateShader(stage));
}

static GLsync fake_glFenceSync(GLenum condition, GLbitfield flags) {
  return lacks_memory(0) ? NULL
                         : (GLsync)made(FENCE, (uintptr_t)real_glFenceSync(condition, flags));
}

#define FAKE_DELETE(name, type, kind)                                                              \
  static void fake_##name(type object) {                                                           \
    forget(kind, (uintptr_t)object);                                                               \
    real_##name(object);                                                                           \
  }
FAKE_DELETE(glDeleteProgram, GLuint, PROGRAM)
FAKE_DELETE(glDeleteShader, GLuint, SHADER)
FAKE_DELETE(glDeleteSync, GLsync, FENCE)

static const char *next_text(const char *text) { return text + strlen(text) + 1; }

static char *rewritten(const char *source) {
  char *text = strdup(source);
  for (const char *old = rewrites; *old; old = next_text(next_text(old))) {
    char *found = strstr(text, old), *before = text;
    if (!found) continue;
    *found = '\0';
    if (asprintf(&text, "%s%s%s", before, next_text(old), found + strlen(old)) < 0) abort();
    free(before);
  }
  return text;
}

/* The extension gives a shader as one text. */
static void fake_glShaderSource(GLuint shader, GLsizei count, const GLchar *const *texts,
                                const GLint *lengths) {
  for (int i = 0; i < count && canary[0]; i++) canary_sightings += strstr(texts[i], canary) != NULL;
  char *text = rewrites[0] ? rewritten(texts[0]) : NULL;
  real_glShaderSource(shader, count, text ? (const GLchar *[]){text} : texts, lengths);
  free(text);
}

static GLenum fake_glClientWaitSync(GLsync fence, GLbitfield flags, GLuint64 timeout_ns) {
  if (holding_fences && watched()) {
    held_waits++;
    return GL_TIMEOUT_EXPIRED;
  }
  if (!is_lost()) return real_glClientWaitSync(fence, flags, timeout_ns);
  return reset_stops_fences ? GL_TIMEOUT_EXPIRED : GL_ALREADY_SIGNALED;
}

static bool kernel_runs(void) {
  if (!watched()) return true;
  kernels++;
  if (++unflushed > most_unflushed) most_unflushed = unflushed;
  if (holding) {
    held++;
    while (holding) usleep(1000);
    held--;
  }
  if (take_one(&draws_until_reset) && draws_until_reset == 0) reset_gpu();
  GLenum error = take_one(&starved_draws)    ? GL_OUT_OF_MEMORY
                 : take_one(&rejected_draws) ? GL_INVALID_OPERATION
                                             : GL_NO_ERROR;
  if (error) watched()->error = error;
  return !error && !is_lost() && !skipping;
}

static void fake_glDrawArrays(GLenum mode, GLint first, GLsizei count) {
  if (kernel_runs()) real_glDrawArrays(mode, first, count);
}

static void fake_glDispatchCompute(GLuint x, GLuint y, GLuint z) {
  int64_t count = watched() ? (int64_t)x * y * z : 0;
  groups += count;
  if (count > most_groups) most_groups = count;
  if (kernel_runs()) real_glDispatchCompute(x, y, z);
}

static bool read_runs(void) {
  if (!watched()) return true;
  if (take_one(&reads_until_reset) && reads_until_reset == 0) reset_gpu();
  bool rejected = take_one(&rejected_reads);
  if (rejected) watched()->error = GL_INVALID_OPERATION;
  return !rejected && !is_lost();
}

static void fake_glReadPixels(GLint x, GLint y, GLsizei width, GLsizei height, GLenum format,
                              GLenum type, void *to) {
  if (read_runs()) real_glReadPixels(x, y, width, height, format, type, to);
}

static void fake_glGetTextureSubImage(GLuint texture, GLint level, GLint x, GLint y, GLint z,
                                      GLsizei width, GLsizei height, GLsizei depth, GLenum format,
                                      GLenum type, GLsizei bytes, void *to) {
  if (!read_runs()) return;
  real_glGetTextureSubImage(texture, level, x, y, z, width, height, depth, format, type, bytes, to);
}

static void fake_glCopyBufferSubData(GLenum from, GLenum to, GLintptr from_offset,
                                     GLintptr to_offset, GLsizeiptr bytes) {
  if (read_runs()) real_glCopyBufferSubData(from, to, from_offset, to_offset, bytes);
}

static void fake_glMemoryBarrier(GLbitfield access) {
  GLbitfield stores = GL_SHADER_IMAGE_ACCESS_BARRIER_BIT | GL_SHADER_STORAGE_BARRIER_BIT;
  if (watched()) store_barriers += (access & stores) == stores;
  if (watched()) fetch_barriers += access == GL_TEXTURE_FETCH_BARRIER_BIT;
  real_glMemoryBarrier(access);
}

static void fake_glFlush(void) {
  if (watched()) submissions += atomic_exchange(&unflushed, 0) > 0;
  real_glFlush();
}

static void fake_glFinish(void) {
  if (watched()) submissions += atomic_exchange(&unflushed, 0) > 0;
  real_glFinish();
}

/* The extension must have made a context before, which is when it sets libepoxy's pointers. */
void install(void) {
#define X(name) real_##name = epoxy_##name, epoxy_##name = fake_##name;
  GL_FUNCTIONS(X)
#undef X
}

void uninstall(void) {
#define X(name) epoxy_##name = real_##name;
  GL_FUNCTIONS(X)
#undef X
  for (int i = 0; i < MAX_CONTEXTS; i++) contexts[i].handle = NULL;
  while (items) {
    Item *item = *(Item **)items;
    tdelete(item, &items, compare);
    free(item);
  }
}
