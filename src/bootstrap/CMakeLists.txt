tutti_module(bootstrap UNITY
  SOURCES assembly.cpp desk.cpp guest.cpp local_socket.cpp meeting.cpp placard.cpp registrar.cpp relay.cpp rendezvous.cpp
          roster.cpp unique_id.cpp window.cpp
  USES tutti_plan tutti_topology)
