tutti_module(report
  SOURCES baseline.cpp command.cpp csv_reader.cpp json_reader.cpp peers.cpp reader.cpp reading.cpp records.cpp runs.cpp
          table_reader.cpp training.cpp training_baseline.cpp inspection.cpp inspector_reader.cpp
  USES tutti_input)
