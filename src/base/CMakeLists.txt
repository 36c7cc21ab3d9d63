find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

tutti_module(base UNITY
  SOURCES configuration.cpp doorbell.cpp error.cpp keyed_hash.cpp log.cpp pages.cpp poll.cpp settings.cpp text.cpp types.cpp
  USES tutti_headers Threads::Threads)
get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(tutti_base SYSTEM PUBLIC ${fmt_headers})
