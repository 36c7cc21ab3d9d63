tutti_module(run UNITY
  SOURCES preload.cpp run.cpp
  USES tutti_base tutti_result tutti_launch)
