// A directory of a test's own for journals.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace gwatt {

/// A fixture that makes a directory, names it in GWATT_RUNTIME_DIR, and removes it afterwards.
class InRuntimeDirectory : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory.data()), nullptr);
    setenv("GWATT_RUNTIME_DIR", directory.c_str(), 1);
  }

  void TearDown() override {
    unsetenv("GWATT_RUNTIME_DIR");
    std::filesystem::remove_all(directory);
  }

  std::string directory = testing::TempDir() + "gwatt-test-XXXXXX";
};

}  // namespace gwatt
