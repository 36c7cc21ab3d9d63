tutti_module(comm
  SOURCES communicator.cpp convener.cpp courier.cpp dispatcher.cpp ending.cpp engine.cpp enrolment.cpp gpu_direct.cpp group.cpp
          mailroom.cpp muster.cpp network.cpp network_offer.cpp offer_review.cpp regrouping.cpp
          self_messages.cpp startup.cpp
  USES tutti_cuda tutti_host tutti_net_plugin tutti_observe tutti_verbs)
