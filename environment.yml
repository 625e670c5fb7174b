# Everything that scripts/build and scripts/test need, for a machine on which you are not root.
name: gwatt
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - cmake>=3.22
  - ninja
  - cli11
  - pugixml
  - zlib
  - gtest
  - rapidcheck
  - strace
  - python>=3.10
