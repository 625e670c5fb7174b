add_library(gwatt_fleet STATIC
  series.cpp
  cluster/course.cpp
  cluster/host_series.cpp
  cluster/http_client.cpp
  cluster/overview.cpp
  cluster/prometheus.cpp
  cluster/promql.cpp
  cluster/reply.cpp
  cluster/report.cpp
  cluster/restarts.cpp
  cluster/roster.cpp
  cluster/stays.cpp
  cluster/used_gpus.cpp
  exporter/dcgm.cpp
  exporter/exporter.cpp
  exporter/families.cpp
  exporter/http_server.cpp
  exporter/incidents.cpp
  exporter/own_cost.cpp
  exporter/readings.cpp
  exporter/recent.cpp
  exporter/site.cpp
  exporter/tenants.cpp
  exporter/usage_book.cpp)
target_include_directories(gwatt_fleet SYSTEM PRIVATE ${CURL_INCLUDE_DIRS} ${RAPIDJSON_INCLUDE_DIRS})
# Boost 1.74's coroutines do not compile with g++ 12.
set_source_files_properties(exporter/http_server.cpp PROPERTIES
  COMPILE_DEFINITIONS BOOST_ASIO_DISABLE_CO_AWAIT)
target_link_libraries(gwatt_fleet PUBLIC gwatt_presentation PRIVATE Boost::headers ZLIB::ZLIB)
