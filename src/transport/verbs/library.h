#pragma once

#include <cstdint>
#include <memory>

#include <infiniband/verbs.h>
#include <unistd.h>

// Posting and polling are inline in the header, and go straight to the adapter's driver.
#define TUTTI_VERBS_FUNCTIONS(X) \
  X(ibv_fork_init)               \
  X(ibv_get_device_list)         \
  X(ibv_free_device_list)        \
  X(ibv_open_device)             \
  X(ibv_close_device)            \
  X(ibv_query_device)            \
  X(ibv_query_port)              \
  X(ibv_query_gid)               \
  X(ibv_alloc_pd)                \
  X(ibv_dealloc_pd)              \
  X(ibv_reg_mr_iova2)            \
  X(ibv_dereg_mr)                \
  X(ibv_create_cq)               \
  X(ibv_destroy_cq)              \
  X(ibv_create_qp)               \
  X(ibv_modify_qp)               \
  X(ibv_destroy_qp)              \
  X(ibv_wc_status_str)

// The header hides the function behind a macro that would link to it.
#undef ibv_query_port

namespace tutti::verbs {

struct Library {
#define TUTTI_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TUTTI_VERBS_FUNCTIONS(TUTTI_DECLARE)
#undef TUTTI_DECLARE

  /// Null before rdma-core 34, whose headers also lack it.
  ibv_mr* (*ibv_reg_dmabuf_mr)(ibv_pd*, std::uint64_t offset, std::size_t bytes, std::uint64_t address,
                               int descriptor, int access) = nullptr;
};

/// libibverbs, loaded on first use. Throws if it cannot be.
const Library& library();

/// Tells the process that made something from its forked children. They share its handles, so what one of
/// them destroyed would be gone for the parent too.
class Maker {
 public:
  bool is_this_process() const { return process_ == getpid(); }

 private:
  pid_t process_ = getpid();
};

template <auto destroy>
struct Destroyer {
  Maker maker;

  void operator()(auto* object) const {
    if (maker.is_this_process()) (library().*destroy)(object);
  }
};

template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroyer<destroy>>;

}  // namespace tutti::verbs
