target_sources(gwatt_base PRIVATE
  jetson_rails.cpp
  packet.cpp
  snapshot.cpp
  throttle.cpp)
