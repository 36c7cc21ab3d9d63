#pragma once

#include "cuda/holdings.h"
#include "cuda/path.h"
#include "cuda/stream_order.h"

namespace tutti::cuda {

/// What every path needs in order to launch kernels for a rank.
struct Footing {
  /// The context must be current.
  Footing(const Membership& of_rank, Gpu gpu)
      : membership(of_rank),
        context(static_cast<CUcontext>(gpu.context)),
        holdings(Holdings::of(membership.window)),
        module(holdings->load_module(context)),
        order(context, membership.settings, membership.window.get()) {}

  Membership membership;
  CUcontext context;
  std::shared_ptr<Holdings> holdings;
  const Module& module;
  StreamOrder order;
};

}  // namespace tutti::cuda
