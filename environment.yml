# Everything that scripts/build and scripts/test need, for a machine on which you are not root.
name: gwatt
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake>=3.22
  - ninja
  - cli11
  - libboost-devel
  - libcurl
  - ncurses
  - pugixml
  - rapidjson
  - yaml
  - zlib
  - zstd
  - gtest
  - rapidcheck
  - strace
  - jq
  - tmux
  - fish
  - zsh
  - groff
  - pkg-config
  - pocl
  - prometheus
  - prometheus-cpp
  - python>=3.10
