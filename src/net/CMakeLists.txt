tutti_module(net UNITY
  SOURCES address.cpp channel.cpp dialer.cpp handshake.cpp listener.cpp offspring.cpp socket.cpp wire.cpp
  USES tutti_base)
