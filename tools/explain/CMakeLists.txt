tutti_module(explain UNITY
  SOURCES causes.cpp command.cpp diagnosis.cpp job.cpp network.cpp rules.cpp scanner.cpp slowness.cpp summary.cpp
          watchdog.cpp
  USES tutti_input)
