#include "host/network/passage.h"

namespace tutti::host {

void Passage::join(Bundles& bundles, std::size_t bytes) {
  bundle_ = &bundles.try_emplace({connection_, direction_}, *connection_, direction_).first->second;
  place_in_bundle_ = bundle_->book(bytes);
}

void Passage::begin_message(const Signature& signature) {
  expected_ = header_ = signature;
  pieces_.push_back({&header_, sizeof header_});
}

void Passage::add(const std::byte* data, std::size_t bytes) {
  if (bytes == 0) return;
  if (pieces_.size() > 1 &&
      static_cast<std::byte*>(pieces_.back().iov_base) + pieces_.back().iov_len == data) {
    pieces_.back().iov_len += bytes;
  } else {
    pieces_.push_back({const_cast<std::byte*>(data), bytes});
  }
}

bool Passage::advance(Progress& progress) {
  const auto rest = std::span(pieces_).subspan(next_piece_);
  std::size_t bytes = bundle_ != nullptr ? bundle_->move(place_in_bundle_, rest, progress)
                                         : connection_->move(direction_, rest, progress);
  for (; next_piece_ < pieces_.size() && bytes >= pieces_[next_piece_].iov_len; ++next_piece_) {
    bytes -= pieces_[next_piece_].iov_len;
  }
  if (next_piece_ != 0 && header_ != expected_) {
    throw health::disagreement_with(connection_->peer(), header_, expected_);
  }
  if (next_piece_ < pieces_.size()) {
    iovec& piece = pieces_[next_piece_];
    piece = {static_cast<std::byte*>(piece.iov_base) + bytes, piece.iov_len - bytes};
    return false;
  }
  pieces_.clear();
  next_piece_ = 0;
  return true;
}

bool Passage::finish(Progress& progress) {
  if (!is_idle() && !advance(progress)) return false;
  if (direction_ == transport::Direction::in) return true;
  return bundle_ != nullptr ? bundle_->is_safely_sent(place_in_bundle_, progress)
                            : connection_->is_safely_sent(progress);
}

Passage passage_for(transport::Mesh& mesh, const Signature& message) {
  return {mesh, message.root, transport::Purpose::messages,
          message.collective == Collective::send ? transport::Direction::out : transport::Direction::in};
}

Signature senders_signature(const transport::Mesh& mesh, const Signature& message) {
  return message.collective == Collective::send ? message : matching_send(message, mesh.rank());
}

}  // namespace tutti::host
