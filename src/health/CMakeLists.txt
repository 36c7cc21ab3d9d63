tutti_module(health UNITY
  SOURCES complaint.cpp dispute.cpp evidence.cpp health.cpp holdup.cpp inquest.cpp judge.cpp ledger.cpp lookout.cpp
          overlay.cpp record.cpp stall.cpp testimony.cpp
  USES tutti_bootstrap)
