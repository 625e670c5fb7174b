target_sources(gwatt_base PRIVATE
  command_name.cpp
  json.cpp
  prometheus.cpp
  quantities.cpp
  secrets.cpp
  similar.cpp
  strings.cpp
  unicode.cpp)
