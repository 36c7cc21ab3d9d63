#include "verbs/queue_pair.h"

#include <array>
#include <cstring>

#include <arpa/inet.h>

#include "base/random.h"
#include "verbs/causes.h"
#include "verbs/path.h"

namespace tutti::verbs {
namespace {

/// Adapters do not say how much they take inline, so we ask for less until they agree. With its headers, the
/// first size fills four cache lines on ConnectX.
constexpr std::array<std::uint32_t, 4> inline_sizes{220, 96, 48, 0};

/// The notices lie behind each ring.
constexpr std::uint32_t room_for_notices = 2 * cache_line;

std::uint32_t offset_of(Notice::Kind kind, std::uint32_t ring_bytes) {
  return ring_bytes + static_cast<std::uint32_t>(kind) * cache_line;
}

}  // namespace

QueuePair::QueuePair(const Port& port, std::uint32_t ring_bytes)
    : incoming_(port.device(), ring_bytes + room_for_notices, Region::Writer::peer),
      outgoing_(port.device(), ring_bytes + room_for_notices, Region::Writer::this_process) {
  create(port);
  greeting_.endpoint = port.endpoint();
  greeting_.ring_address = reinterpret_cast<std::uintptr_t>(incoming_.data());
  greeting_.ring_bytes = ring_bytes;
  greeting_.ring_key = incoming_.remote_key();
  greeting_.queue_pair = pair_->qp_num;
  // A late packet for an earlier queue pair of this number must not fit.
  greeting_.first_packet = random_value<std::uint32_t>() % Greeting::number_limit;
}

void QueuePair::create(const Port& port) {
  constexpr std::string_view action = "make a queue pair";
  // After a failure every request completes, signalled or not.
  completions_.reset(
      library().ibv_create_cq(port.device().context(), 2 * Flow::queue_depth, nullptr, nullptr, 0));
  if (!completions_) throw_refusal(action);

  for (const std::uint32_t size : inline_sizes) {
    ibv_qp_init_attr wanted{
        .send_cq = completions_.get(), .recv_cq = completions_.get(), .qp_type = IBV_QPT_RC};
    wanted.cap = {.max_send_wr = Flow::queue_depth,
                  .max_recv_wr = Flow::queue_depth,
                  .max_send_sge = 1,
                  .max_recv_sge = 1,
                  .max_inline_data = size};
    pair_.reset(library().ibv_create_qp(port.device().domain(), &wanted));
    inline_bytes_ = size;
    if (pair_) break;
  }
  if (!pair_) throw_refusal(action);

  ibv_qp_attr initial{.qp_state = IBV_QPS_INIT,
                      .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
                      .port_num = port.endpoint().port};
  errno = library().ibv_modify_qp(pair_.get(), &initial,
                                  IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT);
  for (std::uint32_t posted = 0; errno == 0 && posted < Flow::queue_depth; posted += receive_batch) {
    errno = post_receive_batch();
  }
  if (errno != 0) throw_refusal(action);
}

int QueuePair::connect(const Greeting& peer, const Options& options) {
  peer_ring_ = peer.ring_address;
  peer_ring_bytes_ = peer.ring_bytes;
  peer_key_ = peer.ring_key;
  const Path path = path_between(greeting_.endpoint, peer.endpoint, options);

  ibv_qp_attr receiving{.qp_state = IBV_QPS_RTR,
                        .path_mtu = path.mtu,
                        .rq_psn = peer.first_packet,
                        .dest_qp_num = peer.queue_pair,
                        .ah_attr = path.address,
                        .max_dest_rd_atomic = 1,
                        .min_rnr_timer = 12};
  const int error = library().ibv_modify_qp(pair_.get(), &receiving,
                                            IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_RQ_PSN | IBV_QP_DEST_QPN |
                                                IBV_QP_AV | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  if (error != 0) return error;

  ibv_qp_attr sending{.qp_state = IBV_QPS_RTS,
                      .sq_psn = greeting_.first_packet,
                      .max_rd_atomic = 1,
                      .timeout = static_cast<std::uint8_t>(options.timeout),
                      .retry_cnt = static_cast<std::uint8_t>(options.retry_count),
                      .rnr_retry = 7};
  return library().ibv_modify_qp(pair_.get(), &sending,
                                 IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT |
                                     IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY);
}

int QueuePair::post_notice(Message message, Notice::Kind kind, const Notice& notice) {
  const std::uint32_t offset = offset_of(kind, greeting_.ring_bytes);
  std::memcpy(outgoing() + offset, &notice, message.bytes = sizeof notice);
  return post_write(message, IBV_WR_RDMA_WRITE_WITH_IMM, outgoing_place(offset),
                    offset_of(kind, peer_ring_bytes_), inline_bytes_);
}

Notice QueuePair::notice(Notice::Kind kind) const {
  Notice notice;
  std::memcpy(&notice, incoming() + offset_of(kind, greeting_.ring_bytes), sizeof notice);
  return notice;
}

int QueuePair::post_read(Place destination, Place source, std::uint32_t bytes, std::uint64_t id) {
  ibv_sge element{destination.address, bytes, destination.key};
  ibv_send_wr request{.wr_id = id,
                      .sg_list = &element,
                      .num_sge = 1,
                      .opcode = IBV_WR_RDMA_READ,
                      .send_flags = IBV_SEND_SIGNALED};
  request.wr.rdma = {source.address, source.key};
  ibv_send_wr* refused = nullptr;
  return ibv_post_send(pair_.get(), &request, &refused);
}

int QueuePair::post_write(const Message& message, ibv_wr_opcode opcode, Place source, std::uint32_t offset,
                          std::uint32_t most_inline) {
  ibv_sge element{source.address, message.bytes, source.key};
  // Some adapters take an element of length 0 for one of 2 GiB.
  ibv_send_wr request{
      .wr_id = message.id, .sg_list = &element, .num_sge = message.bytes > 0, .opcode = opcode};
  if (message.signalled) request.send_flags |= IBV_SEND_SIGNALED;
  if (message.bytes > 0 && message.bytes <= most_inline) request.send_flags |= IBV_SEND_INLINE;
  request.imm_data = htonl(message.immediate);
  request.wr.rdma = {peer_ring_ + offset, peer_key_};
  ibv_send_wr* refused = nullptr;
  return ibv_post_send(pair_.get(), &request, &refused);
}

int QueuePair::post_receive_batch() {
  // A write with an immediate value uses up a receive, but puts no data there.
  std::array<ibv_recv_wr, receive_batch> requests{};
  for (std::size_t index = 1; index < requests.size(); ++index) requests[index - 1].next = &requests[index];
  ibv_recv_wr* refused = nullptr;
  return ibv_post_recv(pair_.get(), requests.data(), &refused);
}

}  // namespace tutti::verbs
