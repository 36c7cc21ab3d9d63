tutti_module(api UNITY SOURCES calls.cpp communicator.cpp errors.cpp rank.cpp request.cpp USES tutti_comm)
