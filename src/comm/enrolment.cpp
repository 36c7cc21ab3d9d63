#include "comm/enrolment.h"

#include "base/random.h"
#include "comm/offer_review.h"

namespace tutti::comm {

Enrolment::Enrolment(bootstrap::Assembly& assembly, bootstrap::Card card, int rank, int ranks,
                     const Settings& settings, const Token& secret)
    : assembly_(assembly),
      card_(std::move(card)),
      rank_(rank),
      ranks_(ranks),
      settings_(settings),
      credentials_{.secret = secret} {
  assembly.begin_round(card_.write(), [ranks](const net::Message& cards) {
    net::Writer answer;
    answer.put(random_value<Token>());
    if (bootstrap::Roster(cards, ranks).map().nodes() == 1) answer.append(cards);
    return answer.message();
  });
}

Progress Enrolment::advance() {
  const std::optional<net::Message> answer = assembly_.advance();
  if (answer && !offer_) {
    hear_first_answer(net::Reader(*answer));
  } else if (answer) {
    relay_.emplace(offer_->listener, offer_->early_visits, credentials_, rank_, ranks_,
                   std::exchange(cards_, {}), settings_.sockets);
  }
  if (relay_) roster_ = relay_->advance();
  return {.done = roster_ != nullptr, .moved = answer.has_value()};
}

void Enrolment::hear_first_answer(net::Reader answer) {
  credentials_.name = answer.get<Token>();
  credentials_.secret = keyed_hash(credentials_.secret, std::as_bytes(std::span(credentials_.name)));
  if (!answer.rest().empty()) {
    roster_ = std::make_shared<const bootstrap::Roster>(answer.rest(), ranks_);
    return;
  }
  offer_.emplace(settings_, credentials_, card_);
  assembly_.begin_round(card_.write(), [this](const net::Message& cards) {
    judge_offers(bootstrap::Roster(cards, ranks_));
    cards_ = cards;
    return net::Message();
  });
}

void Enrolment::add_interests(Interests& interests) const {
  assembly_.add_interests(interests);
  if (relay_) relay_->add_interests(interests);
}

}  // namespace tutti::comm
