target_sources(gwatt_base PRIVATE
  json.cpp
  prometheus.cpp
  quantities.cpp
  strings.cpp
  unicode.cpp)
