add_library(gwatt_text STATIC
  command_name.cpp
  did_you_mean.cpp
  json.cpp
  prometheus.cpp
  quantities.cpp
  secrets.cpp
  strings.cpp
  unicode.cpp)
target_link_libraries(gwatt_text PUBLIC gwatt_model)
