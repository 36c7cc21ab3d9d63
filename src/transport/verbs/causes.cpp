#include "verbs/causes.h"

#include <cerrno>
#include <cmath>
#include <system_error>

#include <sys/resource.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

namespace tutti::verbs {
namespace {

std::string meaning_of(int number) {
  return std::generic_category().message(number);
}

std::string hint_for_refusal(int number) {
  if (number == EMFILE) return "; raise the limit with ulimit -n";
  rlimit limit{};
  const bool limited = getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  // With a limit of 0 the kernel says EPERM.
  if (limited && (number == ENOMEM || (number == EPERM && limit.rlim_cur == 0))) {
    return text(
        "; the locked-memory limit is {} KiB: raise it with ulimit -l unlimited where the ranks start, or "
        "give "
        "the container --ulimit memlock=-1",
        limit.rlim_cur / KiB);
  }
  if (number == EPERM || number == EACCES || number == ENOENT) {
    return "; this process needs access to /dev/infiniband";
  }
  return "";
}

std::string_view what_to_check(Network network) {
  if (network == Network::infiniband) return "the cables, the subnet manager, NCCL_IB_HCA and NCCL_IB_SL";
  return "the route between these addresses, NCCL_IB_GID_INDEX, NCCL_IB_HCA, NCCL_IB_TC and the switches' "
         "MTU";
}

}  // namespace

void throw_refusal(std::string_view action) {
  const int number = errno;
  throw Error(ErrorKind::system,
              text("cannot {}: {}{}", action, meaning_of(number), hint_for_refusal(number)));
}

std::string explain_connecting(int number, Network network) {
  const bool unreachable = number == ETIMEDOUT || number == ENETUNREACH || number == EHOSTUNREACH;
  return text("{}; {}: check {}", meaning_of(number),
              unreachable ? "the ports cannot reach each other" : "the adapter refuses the path",
              what_to_check(network));
}

std::string explain_completion(ibv_wc_status status, Network network, const Options& options) {
  switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
      return text(
          "the peer acknowledged none of {} tries, {:.3g} s apart (NCCL_IB_RETRY_CNT={}, "
          "NCCL_IB_TIMEOUT={}); "
          "its host is down, or packets are lost: check {}",
          options.retry_count + 1, std::ldexp(4.096e-6, options.timeout), options.retry_count,
          options.timeout, what_to_check(network));
    case IBV_WC_REM_ACCESS_ERR:
    case IBV_WC_REM_INV_REQ_ERR:
    case IBV_WC_REM_OP_ERR:
      return "the peer's adapter refused a write or a read; see the peer's error and its kernel log";
    case IBV_WC_WR_FLUSH_ERR:
      return "the adapter stopped the queue pair; see the peer's error and this host's kernel log";
    default:
      return "see this host's kernel log for a fault of the adapter or the IOMMU";
  }
}

}  // namespace tutti::verbs
