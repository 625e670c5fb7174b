target_sources(gwatt_base PRIVATE
  json.cpp
  prometheus.cpp
  quantities.cpp
  similar.cpp
  strings.cpp
  unicode.cpp)
