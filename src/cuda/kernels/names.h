#pragma once

/// The kernels that reduce, in the order of DataType.
#define TUTTI_REDUCE_KERNELS(X) \
  X(tutti_reduce_int8)          \
  X(tutti_reduce_uint8)         \
  X(tutti_reduce_int32)         \
  X(tutti_reduce_uint32)        \
  X(tutti_reduce_int64)         \
  X(tutti_reduce_uint64)        \
  X(tutti_reduce_float16)       \
  X(tutti_reduce_float32)       \
  X(tutti_reduce_float64)       \
  X(tutti_reduce_bfloat16)      \
  X(tutti_reduce_float8_e4m3)   \
  X(tutti_reduce_float8_e5m2)

#define TUTTI_KERNELS(X)  \
  TUTTI_REDUCE_KERNELS(X) \
  X(tutti_scaled_sum)     \
  X(tutti_scale)          \
  X(tutti_move)           \
  X(tutti_bundle)         \
  X(tutti_stamp)          \
  X(tutti_transfer)       \
  X(tutti_ferry)          \
  X(tutti_copy)           \
  X(tutti_greet)
