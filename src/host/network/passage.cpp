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
  const iovec& piece = pieces_.back();
  if (bundle_ != nullptr) return;
  house_last_piece(connection_->home_of({static_cast<const std::byte*>(piece.iov_base), piece.iov_len}));
}

void Passage::add(const std::byte* data, std::size_t bytes, transport::Hold home) {
  pieces_.push_back({const_cast<std::byte*>(data), bytes});
  house_last_piece(std::move(home));
}

void Passage::house_last_piece(transport::Hold home) {
  if (!home && homes_.size() < pieces_.size()) return;
  homes_.resize(pieces_.size());
  homes_.back() = std::move(home);
}

std::size_t Passage::move_next(Progress& progress) {
  auto rest = std::span(pieces_).subspan(next_piece_);
  if (bundle_ != nullptr) return bundle_->move(place_in_bundle_, rest, progress);
  std::size_t housed = next_piece_;
  while (housed < homes_.size() && !homes_[housed]) ++housed;
  if (housed >= homes_.size()) return connection_->move(direction_, rest, progress);
  if (housed > next_piece_) return connection_->move(direction_, rest.first(housed - next_piece_), progress);
  has_fetched_ = direction_ == transport::Direction::in;
  return connection_->move_in_place(direction_, rest.front(), homes_[housed], progress);
}

bool Passage::advance(Progress& progress) {
  std::size_t bytes = move_next(progress);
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
  homes_.clear();
  next_piece_ = 0;
  return true;
}

bool Passage::finish(Progress& progress) {
  if (!is_idle() && !advance(progress)) return false;
  if (has_fetched_) has_fetched_ = !connection_->is_safely_read(progress);
  if (direction_ == transport::Direction::in) return !has_fetched_;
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
