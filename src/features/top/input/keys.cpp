#include "features/top/input/keys.hpp"

#include <algorithm>
#include <csignal>

#include "features/top/cluster/lists.hpp"
#include "features/top/state/process_list.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

using RequestKind = ScreenRequest::Kind;

constexpr std::array signals{SIGTERM, SIGINT, SIGKILL, SIGHUP, SIGSTOP, SIGCONT, SIGUSR1, SIGUSR2};

constexpr std::size_t max_filter_bytes = 200;
constexpr std::ptrdiff_t to_the_end = 1 << 30;
constexpr std::ptrdiff_t wheel_rows = 3, command_step = 8;

constexpr char32_t control(char letter) { return static_cast<char32_t>(letter - 'A' + 1); }

std::size_t moved(std::size_t position, std::ptrdiff_t steps) {
  return static_cast<std::size_t>(
      std::max<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(position) + steps, 0));
}

// The one after or before `current`, going round; the first if it is not among them.
template <class Range, class Projection = std::identity>
auto neighbour(const Range& range, const auto& current, bool forwards, Projection projection = {}) {
  const auto found = std::ranges::find(range, current, projection);
  if (found == range.end()) return *range.begin();
  const auto position = static_cast<std::size_t>(found - range.begin());
  return range[(position + (forwards ? 1 : range.size() - 1)) % range.size()];
}

class InputHandler {
 public:
  InputHandler(const Frame& frame, const Scene& scene, ViewState& view)
      : frame_(frame), scene_(scene), view_(view) {}

  ScreenRequest to_click(const Input& input) {
    const auto region = std::ranges::find_if(frame_.regions, [&](const Region& one) {
      return input.row - one.row < one.height && input.column - one.column < one.width;
    });
    if (region == frame_.regions.end()) return {};
    if (const auto* const hinted = std::get_if<char32_t>(&region->target))
      return *hinted != 0 ? to_key(*hinted) : ScreenRequest();
    view_.question.reset();
    view_.edits_filter = false;
    if (const auto* const column = std::get_if<ListColumn>(&region->target)) {
      sort_by(*column);
    } else if (const Selectable& item = std::get<Selectable>(region->target);
               item == view_.selected) {
      open();
    } else {
      select(item);
    }
    return {};
  }

  ScreenRequest to_key(char32_t pressed) {
    if (pressed == control('L')) return {RequestKind::redraw};
    if (view_.question) return answer(*view_.question, pressed);
    if (view_.edits_filter && edit_filter(pressed)) return {};
    if (const auto request = on_any_page(pressed)) return *request;
    if (const auto steps = steps_of(pressed)) {
      move(pressed, *steps);
    } else if (view_.page == Page::overview) {
      if (scene_.playback.origin != PlaybackKind::cluster || !in_cluster(pressed))
        on_overview(pressed);
    } else {
      on_page(pressed);
    }
    return {};
  }

 private:
  ScreenRequest answer(SignalPrompt question, char32_t pressed) {
    const bool forwards = pressed == U'\t' || pressed == key::right || pressed == key::down;
    view_.question.reset();
    if (pressed == U'y' || pressed == U'Y') return {RequestKind::signal, 0, question};
    if (forwards || pressed == key::shift_tab || pressed == key::left || pressed == key::up) {
      question.signal = neighbour(signals, question.signal, forwards);
      view_.question = std::move(question);
    } else {
      view_.message = {"No signal was sent", Tone::faint};
    }
    return {};
  }

  // False for a key that does not edit.
  bool edit_filter(char32_t pressed) {
    std::string& filter = view_.filter;
    if (pressed >= key::up) return false;
    if (pressed == key::escape || pressed == control('U')) filter.clear();
    if (pressed == key::escape || pressed == U'\n') view_.edits_filter = false;
    if (pressed == key::backspace && !filter.empty())
      filter.resize(text::utf8_prefix(filter, filter.size() - 1).size());
    if (!text::is_control(pressed) && filter.size() < max_filter_bytes)
      text::append_utf8(filter, pressed);
    return true;
  }

  std::optional<ScreenRequest> in_replay(char32_t pressed) const {
    const Playback& playback = scene_.playback;
    if (playback.origin == PlaybackKind::machine) {
      // The arrows keep their other uses, as long as those have somewhere to go.
      const bool goes_back = pressed == U'[' || (pressed >= U'0' && pressed <= U'9') ||
                             (pressed == key::left && playback.has_history &&
                              view_.page == Page::overview && view_.scroll.command == 0);
      if (!goes_back) return std::nullopt;
    } else if (playback.origin != PlaybackKind::file) {
      return std::nullopt;
    } else if (pressed == U'n' && playback.has_history) {
      return ScreenRequest{RequestKind::seek_to_share, 1};
    }
    if (pressed >= U'0' && pressed <= U'9')
      return ScreenRequest{RequestKind::seek_to_share, (pressed - U'0') / 10.0};
    if (pressed == key::left || pressed == key::right)
      return ScreenRequest{RequestKind::seek_by, pressed == key::left ? -10.0 : 10.0};
    if (pressed == U'[' || pressed == U']')
      return ScreenRequest{RequestKind::seek_by, pressed == U'[' ? -300.0 : 300.0};
    return std::nullopt;
  }

  std::optional<ScreenRequest> on_any_page(char32_t pressed) {
    const bool is_help = view_.page == Page::help;
    switch (pressed) {
      case U'q':
      case U'Q':
        if (!is_help) return ScreenRequest{RequestKind::quit};
        [[fallthrough]];
      case U'h':
      case U'?':
      case key::function(1):
        if (!is_help) view_.before_help = view_.page;
        show(is_help ? view_.before_help : Page::help);
        return ScreenRequest();
      case key::function(10): return ScreenRequest{RequestKind::quit};
      case key::function(5): return ScreenRequest{RequestKind::redraw};
      case U' ':
      case U'p':
      case U'Z': return ScreenRequest{RequestKind::pause};
      case U'+':
      case U'=': return ScreenRequest{RequestKind::more};
      case U'-':
      case U'_': return ScreenRequest{RequestKind::less};
      case U'k':
      case U'T':
      case key::function(9): return ask(SIGTERM);
      case U'K': return ask(SIGKILL);
      case U'I': return ask(SIGINT);
      default: return in_replay(pressed);
    }
  }

  // False for a key that does the same as on one machine.
  bool in_cluster(char32_t pressed) {
    const bool is_back = pressed == key::escape || pressed == key::backspace;
    if (!view_.host.empty() && is_back) {
      view_.selected = {Selectable::Kind::host, 0, 0, std::exchange(view_.host, {})};
      if (auto kept = std::exchange(view_.cluster_choices, {}))
        view_.exchange_choices(std::move(*kept));
      return true;
    }
    if (view_.cluster_choices) return false;
    switch (pressed) {
      case U'P':
      case U'E': sort_by(ListColumn::power); return true;
      case U'N': sort_by(ListColumn::host); return true;
      case U'F': sort_by(ListColumn::gpu); return true;
      case U'g':
        view_.grouping = view_.grouping == Grouping::user ? Grouping::job : Grouping::user;
        return true;
      case key::left:
      case key::right:
        if (view_.selected.kind != Selectable::Kind::job && frame_.hosts_per_column > 0) {
          const auto steps = static_cast<std::ptrdiff_t>(frame_.hosts_per_column);
          move(pressed, pressed == key::left ? -steps : steps);
        }
        return true;
      case U'f':
        if (view_.host.empty()) toggle_word(only_free);
        return true;
      case U'u':
      case U'/':
      case U'\\':
      case key::function(3):
      case key::function(4): return !view_.host.empty();
      default: return false;
    }
  }

  void toggle_word(std::string_view word) {
    const std::vector<std::string_view> typed = text::words(view_.filter);
    std::vector<std::string> words(typed.begin(), typed.end());
    if (std::erase(words, word) == 0) words.emplace_back(word);
    view_.filter = text::join(words, " ");
  }

  void on_overview(char32_t pressed) {
    switch (pressed) {
      case U'\n': return open();
      case U'\t':
      case key::shift_tab: return switch_panel();
      case key::escape:
        if (view_.filter.empty()) view_.selected = {};
        return view_.filter.clear();
      case key::left: view_.scroll.command = moved(view_.scroll.command, -command_step); return;
      case key::right: view_.scroll.command = moved(view_.scroll.command, command_step); return;
      case U'/':
      case U'\\':
      case key::function(3):
      case key::function(4): view_.edits_filter = true; return;
      case U'u': return filter_by_user();
      case U'g':
        view_.grouping = neighbour(std::array{Grouping::none, Grouping::user, Grouping::job},
                                   view_.grouping, true);
        return view_.folded.clear();
      case U'c': view_.compact = !view_.compact; return;
      case U'<':
      case U',': return sort_beside(false);
      case U'>':
      case U'.':
      case key::function(6): return sort_beside(true);
      case U'r':
      case U'R': return sort_by(view_.sort);
      case U'M': return sort_by(ListColumn::memory);
      case U'U': return sort_by(ListColumn::util);
      case U'P': return sort_by(ListColumn::cpu);
      case U'N': return sort_by(ListColumn::pid);
      case U'E': return sort_by(ListColumn::energy);
      default: return;
    }
  }

  void on_page(char32_t pressed) {
    const std::vector<Gpu>& gpus = scene_.history.snapshot().gpus;
    const bool forwards = pressed == U'\t' || pressed == key::right;
    if (pressed == key::escape || pressed == U'\n' || pressed == key::backspace) {
      show(view_.page == Page::help ? view_.before_help : Page::overview);
    } else if (view_.page == Page::gpu && !gpus.empty() &&
               (forwards || pressed == key::shift_tab || pressed == key::left)) {
      view_.selected = {Selectable::Kind::gpu,
                        neighbour(gpus, view_.selected.gpu, forwards, &Gpu::index).index()};
    }
  }

  [[nodiscard]] std::optional<std::ptrdiff_t> steps_of(char32_t pressed) const {
    const auto page = static_cast<std::ptrdiff_t>(frame_.page_rows);
    switch (pressed) {
      case key::up: return -1;
      case key::down: return 1;
      case key::wheel_up: return -wheel_rows;
      case key::wheel_down: return wheel_rows;
      case key::page_up: return -page;
      case key::page_down: return page;
      case key::home: return -to_the_end;
      case key::end: return to_the_end;
      default: return std::nullopt;
    }
  }

  [[nodiscard]] Selectable::Kind upper_kind() const {
    return scene_.shows_all_hosts() ? Selectable::Kind::host : Selectable::Kind::gpu;
  }

  [[nodiscard]] const Selectable& first_in_sight() const {
    const std::size_t scrolled = scene_.shows_all_hosts() ? view_.scroll.hosts : 0;
    return frame_.items[std::min(scrolled, frame_.items.size() - 1)];
  }

  [[nodiscard]] std::size_t upper_items() const {
    return static_cast<std::size_t>(
        std::ranges::count(frame_.items, upper_kind(), &Selectable::kind));
  }

  // Only the arrows cross between the GPUs or hosts and the list below.
  void move(char32_t pressed, std::ptrdiff_t steps) {
    const std::vector<Selectable>& items = frame_.items;
    if (view_.page != Page::overview) view_.scroll.page = moved(view_.scroll.page, steps);
    if (items.empty() || view_.page != Page::overview) return;
    if (scene_.cluster != nullptr && !view_.cluster_choices &&
        view_.selected.kind != Selectable::Kind::job && !selection_is_shown()) {
      select(first_in_sight());
      if (pressed == key::down || pressed == key::wheel_down) return;
    }
    const std::size_t gpus = upper_items();
    const auto current = std::ranges::find(items, view_.selected);
    auto position = static_cast<std::size_t>(current - items.begin());
    const bool is_among_gpus = position < gpus || gpus == items.size();
    if (current == items.end()) {
      position = is_among_gpus
                     ? 0
                     : gpus + (view_.selected == Selectable() ? view_.scroll.rows : view_.last_row);
      if (pressed == key::down || pressed == key::wheel_down) steps = 0;
    }
    position = std::min(moved(position, steps), items.size() - 1);
    if (pressed != key::up && pressed != key::down) {
      position = is_among_gpus ? std::min(position, gpus - 1) : std::max(position, gpus);
    }
    select(items[position]);
  }

  void switch_panel() {
    const std::vector<Selectable>& items = frame_.items;
    if (items.empty()) return;
    const std::size_t first_row = upper_items() + view_.scroll.rows;
    const auto own_gpu =
        std::ranges::find(items, Selectable{Selectable::Kind::gpu, view_.selected.gpu});
    if (view_.selected.kind != upper_kind()) {
      select(own_gpu != items.end() ? *own_gpu : first_in_sight());
    } else if (first_row < items.size()) {
      select(items[first_row]);
    }
  }

  void select(const Selectable& item) {
    view_.selected = item;
    const auto position =
        static_cast<std::size_t>(std::ranges::find(frame_.items, item) - frame_.items.begin());
    view_.last_row = position - std::min(position, upper_items());
  }

  [[nodiscard]] bool selection_is_shown() const {
    return view_.page == Page::process || contains(frame_.items, view_.selected);
  }

  void show(Page page) {
    view_.page = page;
    view_.scroll.page = 0;
  }

  void open() {
    if (frame_.items.empty()) return;
    if (!selection_is_shown()) select(first_in_sight());
    if (view_.selected.kind == Selectable::Kind::host) {
      view_.host = std::exchange(view_.selected, {}).group;
      view_.scroll.gpus = 0;
      if (scene_.cluster->has_processes) view_.cluster_choices = view_.exchange_choices({});
    } else if (view_.selected.kind == Selectable::Kind::job) {
      show(Page::job);
    } else if (view_.selected.kind != Selectable::Kind::group) {
      show(view_.selected.kind == Selectable::Kind::process ? Page::process : Page::gpu);
    } else if (view_.folded.erase(view_.selected.group) == 0) {
      view_.folded.insert(view_.selected.group);
    }
  }

  void sort_by(ListColumn column) {
    view_.reversed = column == view_.sort && !view_.reversed;
    view_.sort = column;
    view_.scroll.hosts = view_.scroll.rows = 0;
  }

  void sort_beside(bool forwards) {
    if (!frame_.columns.empty()) sort_by(neighbour(frame_.columns, view_.sort, forwards));
  }

  void filter_by_user() {
    const auto row = find_process(scene_.history, view_.selected);
    std::string name =
        row ? (*row->process)[ProcessField::user].text_or("") : std::string(scene_.own_user);
    if (view_.selected.kind == Selectable::Kind::job) {
      for (const JobRow& job : lists_of(*scene_.cluster, view_).jobs) {
        if (job.key == view_.selected.group) name = (*job.first)[ProcessField::user].text_or("");
      }
    }
    view_.filter = view_.filter.starts_with("user:") ? "" : "user:" + name;
  }

  ScreenRequest ask(int signal) {
    const auto refuse = [&](std::string_view why) {
      view_.message = {why, Tone::warning};
      return ScreenRequest();
    };
    if (!scene_.why_no_signals.empty()) return refuse(scene_.why_no_signals);
    if (scene_.playback.origin == PlaybackKind::file)
      return refuse("No signals to processes of the past. n returns to the present");
    const auto row = find_process(scene_.history, view_.selected);
    if (!row || !selection_is_shown()) return refuse("Select a process first, with Up or Down");
    const Process& process = *row->process;
    const auto& starts = scene_.history.snapshot().process_starts;
    const auto start =
        std::ranges::find(starts, pid_of(process), [](const auto& entry) { return entry.first; });
    if (start == starts.end()) return refuse("No signal: this PID cannot be verified from here");
    const std::string command(text::utf8_prefix(process[ProcessField::command].text_or(""), 1000));
    view_.question = {start->first, start->second,
                      process[ProcessField::user].text_or("?") + ": " + command, signal};
    return {};
  }

  const Frame& frame_;
  const Scene& scene_;
  ViewState& view_;
};

}  // namespace

ScreenRequest react(const Input& input, const Frame& frame, const Scene& scene, ViewState& view) {
  view.message = {};
  InputHandler reaction(frame, scene, view);
  return input.key == key::click ? reaction.to_click(input) : reaction.to_key(input.key);
}

}  // namespace gwatt::app
