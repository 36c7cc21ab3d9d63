tutti_module(host
  SOURCES copy.cpp fusion.cpp inflow.cpp move.cpp node.cpp one_shot.cpp operation.cpp outflow.cpp single_step.cpp
          two_shot.cpp network/bundle.cpp network/convoy.cpp network/executor.cpp network/passage.cpp
          network/plan_run.cpp network/schedule.cpp
  USES tutti_mesh tutti_reduce)
