// What keys and the mouse do to the view.
#pragma once

#include "features/top/state/frame.hpp"
#include "features/top/state/scene.hpp"

namespace gwatt::app {

/// A key is its character, or one of these, which come after Unicode's.
namespace key {
inline constexpr char32_t escape = 0x1B, backspace = 0x7F;
inline constexpr char32_t up = 0x110000, down = up + 1, left = up + 2, right = up + 3;
inline constexpr char32_t page_up = up + 4, page_down = up + 5, home = up + 6, end = up + 7;
inline constexpr char32_t shift_tab = up + 8, click = up + 9, wheel_up = up + 10,
                          wheel_down = up + 11;
constexpr char32_t function(unsigned number) { return up + 0x100 + number; }
}  // namespace key

struct Input {
  char32_t key = 0;
  std::size_t row = 0, column = 0;  ///< Of the mouse.
};

/// What the view cannot do by itself.
struct ScreenRequest {
  enum class Kind : std::uint8_t {
    none,
    quit,
    redraw,
    pause,
    more,
    less,
    seek_by,
    seek_to_share,
    signal
  };

  Kind kind = Kind::none;
  double amount = 0;
  SignalPrompt confirmed = {};
};

/// `view` is the scene's, and `frame` is the one that was drawn last.
ScreenRequest react(const Input& input, const Frame& frame, const Scene& scene, ViewState& view);

}  // namespace gwatt::app
