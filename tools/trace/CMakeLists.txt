find_package(RapidJSON REQUIRED)
find_package(Threads REQUIRED)

tutti_module(trace UNITY
  SOURCES blame.cpp captures.cpp command.cpp events.cpp gates.cpp intervals.cpp judge.cpp kinds.cpp peers.cpp profile.cpp
          profile_json.cpp timeline.cpp
  USES tutti_input Threads::Threads)
