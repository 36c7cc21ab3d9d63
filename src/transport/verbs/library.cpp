#include "verbs/library.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/text.h"

namespace tutti::verbs {
namespace {

void* find(void* handle, const char* name) {
  if (void* function = dlsym(handle, name)) return function;
  throw Error(ErrorKind::system, text("libibverbs lacks {}; install rdma-core 28 or later", name));
}

bool kernel_copies_on_fork(void* handle) {
  constexpr int unneeded = 2;
  const auto fork_status = reinterpret_cast<int (*)()>(dlsym(handle, "ibv_is_fork_initialized"));
  return fork_status != nullptr && fork_status() == unneeded;
}

Library load() {
  void* handle = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw Error(ErrorKind::system,
                text("cannot load libibverbs ({}); install libibverbs1 and ibverbs-providers", dlerror()));
  }
  Library loaded;
#define TUTTI_FIND(name) loaded.name = reinterpret_cast<decltype(loaded.name)>(find(handle, #name));
  TUTTI_VERBS_FUNCTIONS(TUTTI_FIND)
#undef TUTTI_FIND
  loaded.ibv_reg_dmabuf_mr =
      reinterpret_cast<decltype(loaded.ibv_reg_dmabuf_mr)>(dlsym(handle, "ibv_reg_dmabuf_mr"));

  // On older kernels this keeps a fork from moving the driver's own queues, at the price that a child lacks
  // the pages of registered buffers. It fails if the process has registered memory already, which is no
  // reason to do without RDMA.
  if (!kernel_copies_on_fork(handle)) loaded.ibv_fork_init();
  return loaded;
}

}  // namespace

const Library& library() {
  static const Library loaded = load();
  return loaded;
}

}  // namespace tutti::verbs
