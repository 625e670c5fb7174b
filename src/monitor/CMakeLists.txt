target_sources(gwatt_core PRIVATE
  file_selection.cpp
  monitor.cpp
  selection.cpp
  settings.cpp)
