tutti_module(status UNITY
  SOURCES arrivals.cpp command.cpp diagnosis.cpp discovery.cpp survey.cpp table.cpp
  USES tutti_health tutti_result)
