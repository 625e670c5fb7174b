add_library(gwatt_text STATIC
  command_name.cpp
  json.cpp
  prometheus.cpp
  quantities.cpp
  secrets.cpp
  similar.cpp
  strings.cpp
  unicode.cpp)
target_link_libraries(gwatt_text PUBLIC gwatt_model)
