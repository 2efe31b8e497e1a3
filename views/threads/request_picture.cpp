#include <algorithm>
#include <bit>

#include "core/exec/sim/memory_costs.h"
#include "views/canvas/quantities.h"
#include "views/threads/threads_pictures.h"

namespace stepwell {
namespace {

constexpr int warp_size = Architecture::warp_size;
constexpr double label_width = 46;
constexpr double cell_height = 15;

std::string lanes_text(uint32_t lanes) {
  std::string text = std::has_single_bit(lanes) ? "Lane" : "Lanes";
  for (const char* gap = " "; lanes != 0; gap = ", ") {
    const int first = std::countr_zero(lanes);
    const int end = first + std::countr_one(lanes >> first);
    text += end - first > 1 ? fmt::format("{}{} to {}", gap, first, end - 1) : fmt::format("{}{}", gap, first);
    lanes = end == warp_size ? 0 : lanes >> end << end;
  }
  return text;
}

class RequestPicture {
 public:
  RequestPicture(Frame& frame, const ThreadsScene& scene, const ServedRequest& request)
      : frame_(frame), colours_(frame.colours), scene_(scene), request_(request) {}

  void draw(QRectF area) {
    QRectF heading = take_top(area, Frame::line_height);
    frame_.flow(heading,
                fmt::format("Warp {}, {} memory:", scene_.warp(), request_.in_shared_memory ? "shared" : "global"),
                {colours_.muted}, 5);
    frame_.text(heading, request_.verdict(), {request_.is_wasteful() ? colours_.warning : colours_.text});
    take_top(area, 2);
    QRectF row = take_top(area, cell_height);
    frame_.text(take_left(row, label_width), "lane", {colours_.muted});
    lanes_ = {row.left(), row.width() / warp_size, warp_size};
    lanes_bottom_ = row.bottom();
    take_top(area, std::clamp(0.36 * area.height(), 16.0, 110.0));
    if (request_.in_shared_memory) {
      draw_banks(area);
    } else {
      draw_sectors(area);
    }
    for (int lane = 0; lane < warp_size; ++lane) draw_lane(lane, row);
  }

 private:
  [[nodiscard]] bool takes_part(int lane) const { return request_.lanes.elements[lane] != WarpRequest::idle; }
  [[nodiscard]] bool is_chosen(int lane) const { return lane == scene_.thread % warp_size; }

  void draw_lane(int lane, const QRectF& row) {
    const QRectF box(lanes_.edge(lane), row.top(), lanes_.size - 1, row.height());
    const int thread = scene_.warp() * warp_size + lane;
    frame_.fill(box, takes_part(lane) ? mix(colours_.base, colours_.accent, 0.3) : colours_.panel);
    if (!takes_part(lane)) frame_.hatch(box, colours_.border);
    if (lanes_.size >= 16 || lane % 4 == 0) {
      frame_.text(box.adjusted(-4, 0, 4, 0), std::to_string(lane),
                  {takes_part(lane) ? colours_.text : colours_.faint, Face::Small, Qt::AlignHCenter});
    }
    if (is_chosen(lane)) frame_.outline(box, colours_.text);
    if (thread >= scene_.walk.recording().thread_count()) return frame_.explain(box, "The block has no such thread");
    const std::string detail = takes_part(lane)
                                   ? fmt::format("{}[{}], at byte {}", request_.buffer, request_.lanes.elements[lane],
                                                 request_.lanes.address(lane))
                                   : "Takes no part";
    frame_.hotspot(
        {box,
         [text = fmt::format("Lane {}: {}\n{}", lane, scene_.name_of(thread), detail)](QPointF) { return text; },
         {},
         [choose = scene_.choose, step = scene_.walk.position(), thread](QPointF) { choose(step, thread); }});
  }

  /// The chosen lane's comes last, to lie on top.
  void draw_wires(double bottom, FunctionRef<double(int)> x_of, FunctionRef<bool(int)> is_late) {
    for (const bool chosen : {false, true}) {
      for (int lane = 0; lane < warp_size; ++lane) {
        if (!takes_part(lane) || is_chosen(lane) != chosen) continue;
        QPainterPath wire({lanes_.edge(lane + 0.5), lanes_bottom_});
        wire.lineTo(x_of(lane), bottom);
        const QColor colour = chosen ? colours_.text : is_late(lane) ? colours_.warning : colours_.faint;
        frame_.shape(wire, {.line = colour, .width = chosen ? 2.0 : 1.0});
      }
    }
  }

  void draw_banks(QRectF area) {
    const auto bank_of = [](int64_t address) {
      return static_cast<int>(address / exec::bank_bytes % exec::bank_count);
    };
    uint32_t late = 0;
    for (const ServedRequest::Unit& word : request_.units) late |= word.is_late ? word.lanes : 0;
    draw_wires(
        area.top(), [&](int lane) { return lanes_.edge(bank_of(request_.lanes.address(lane)) + 0.5); },
        [&](int lane) { return (late >> lane & 1) != 0; });
    QRectF row = take_top(area, cell_height);
    frame_.text(take_left(row, label_width), "bank", {colours_.muted});
    frame_.fill(row, colours_.panel);
    for (int bank = 0; bank < exec::bank_count; bank += lanes_.size >= 16 ? 1 : 4) {
      frame_.text({lanes_.edge(bank) - 4, row.top(), lanes_.size + 7, row.height()}, std::to_string(bank),
                  {colours_.muted, Face::Small, Qt::AlignHCenter});
    }
    take_top(area, 2);
    const Cells cycles{area.top(), std::min(area.height() / request_.cost, cell_height), request_.cost};
    const auto label = [&](int cycle, double top) {
      frame_.text({area.left(), top, label_width, cell_height}, fmt::format("cycle {}", cycle + 1), {colours_.muted});
    };
    label(0, cycles.edge(0));
    const double last = cycles.edge(request_.cost) - cell_height;
    if (request_.cost > 1 && last >= cycles.edge(0) + cell_height - 3) label(request_.cost - 1, last);
    for (const ServedRequest::Unit& word : request_.units) {
      const QRectF box(lanes_.edge(bank_of(word.address)), cycles.edge(word.cycle), lanes_.size - 1,
                       cycles.size - (cycles.size >= 3 ? 1 : 0));
      frame_.fill(box, word.is_late ? colours_.warning : mix(colours_.base, colours_.accent, 0.6));
      frame_.explain(box, fmt::format("Bank {}, cycle {}\nThe word at byte {}\n{}{}", bank_of(word.address),
                                      word.cycle + 1, with_commas(word.address), lanes_text(word.lanes),
                                      word.is_late ? "\nIt waits for another word of this bank" : ""));
    }
  }

  /// Sectors that lie side by side touch, and a gap stands for any distance.
  void draw_sectors(QRectF area) {
    const std::vector<ServedRequest::Unit>& sectors = request_.units;
    const auto follows = [&](size_t i) {
      return i > 0 && sectors[i].address == sectors[i - 1].address + exec::sector_bytes;
    };
    std::vector<double> lefts;
    double span = 0;
    for (size_t i = 0; i < sectors.size(); ++i, span += 1) lefts.push_back(span += i == 0 || follows(i) ? 0 : 0.3);
    QRectF row = take_top(area, std::min(area.height(), 22.0));
    frame_.text(take_left(row, label_width), "sector", {colours_.muted});
    const double width = row.width() / std::max(span, 4.0);
    const double byte_width = width / exec::sector_bytes;
    const auto x_of = [&](int lane) {
      const int64_t address = request_.lanes.address(lane);
      const size_t i =
          std::ranges::upper_bound(sectors, address, {}, &ServedRequest::Unit::address) - sectors.begin() - 1;
      return row.left() + lefts[i] * width +
             (static_cast<double>(address - sectors[i].address) + request_.lanes.bytes_moved / 2.0) * byte_width;
    };
    draw_wires(row.top(), x_of, [](int) { return false; });
    const double widest_label = frame_.width_of(with_commas(sectors.back().address)) + 8;
    const size_t labelled = std::bit_ceil(static_cast<size_t>(std::ceil(widest_label / width)));
    for (size_t i = 0; i < sectors.size(); ++i) {
      const QRectF box(row.left() + lefts[i] * width, row.top(), width, row.height());
      draw_sector(box, sectors[i]);
      if (i % labelled == 0 && box.left() + widest_label <= row.right() + 12) {
        frame_.text({box.left(), box.bottom(), widest_label, cell_height + 2}, with_commas(sectors[i].address),
                    {colours_.faint});
      }
    }
    frame_.text({area.left(), row.bottom(), label_width, cell_height + 2}, "byte", {colours_.muted});
    take_top(area, cell_height + 4);
    if (area.height() < cell_height) return;
    frame_.legend(take_top(area, cell_height).adjusted(label_width, 0, 0, 0),
                  {{[this](const QRectF& box) { frame_.fill(box, wanted_colour()); }, "wanted"},
                   {[this](const QRectF& box) { frame_.hatch(box, colours_.warning); }, "moved for nothing"}});
  }

  [[nodiscard]] QColor wanted_colour() const { return mix(colours_.base, colours_.accent, 0.6); }

  void draw_sector(const QRectF& box, const ServedRequest::Unit& sector) {
    const double byte_width = box.width() / exec::sector_bytes;
    if (sector.bytes != UINT32_MAX) frame_.hatch(box, colours_.warning);
    for (int byte = 0; byte < exec::sector_bytes; ++byte) {
      if ((sector.bytes >> byte & 1) == 0) continue;
      frame_.fill({box.left() + byte * byte_width, box.top(), byte_width, box.height()}, wanted_colour());
    }
    frame_.outline(box, colours_.muted);
    frame_.explain(
        box, fmt::format("The sector at byte {} of {}\n{} of its {} bytes are wanted\n{}", with_commas(sector.address),
                         request_.buffer, std::popcount(sector.bytes), exec::sector_bytes, lanes_text(sector.lanes)));
  }

  Frame& frame_;
  const Colours& colours_;
  const ThreadsScene& scene_;
  const ServedRequest& request_;
  Cells lanes_;
  double lanes_bottom_ = 0;
};

/// If they do not all fit, those around the chosen one, between rows that lead to the rest.
void draw_request_list(Frame& frame, QRectF area, const std::vector<ServedRequest>& requests, int chosen,
                       const std::function<void(int)>& choose) {
  const Colours& colours = frame.colours;
  const int count = static_cast<int>(requests.size());
  frame.text(take_top(area, Frame::line_height), grouped_count(count, "request"), {colours.muted});
  const int room = std::max(static_cast<int>(area.height() / Frame::line_height), 3);
  const int first = std::clamp(chosen - room / 2, 0, std::max(count - room, 0));
  const int end = std::min(first + room, count);
  for (int index = first; index < end; ++index) {
    QRectF row = take_top(area, Frame::line_height);
    const ServedRequest& request = requests[index];
    frame.hotspot({row,
                   [text = request.title() + "\n" + request.verdict()](QPointF) { return text; },
                   {},
                   [choose, index](QPointF) { choose(index); }});
    if (index == chosen) frame.fill(row, colours.current);
    row.adjust(4, 0, -4, 0);
    const int beyond = index == first ? first : index == end - 1 ? count - end : 0;
    if (beyond > 0) {
      frame.text(row, fmt::format("{} more…", beyond + 1), {colours.muted});
      continue;
    }
    const std::string cost = request.cost_text();
    frame.text(take_right(row, frame.width_of(cost) + 6), cost,
               {request.is_wasteful() ? colours.warning : colours.muted, Face::Small, Qt::AlignRight});
    frame.text(row, request.title(), {colours.text});
  }
}

}  // namespace

void draw_requests(Frame& frame, QRectF area, const ThreadsScene& scene, const std::vector<ServedRequest>& requests,
                   int chosen, const std::function<void(int)>& choose_request) {
  if (requests.empty()) {
    return frame.paragraph(area,
                           fmt::format("Warp {} touches neither shared nor global memory in this step.\nChoose another "
                                       "warp, or click a statement in the source or the IR.",
                                       scene.warp()),
                           {frame.colours.muted, Face::Plain, Qt::AlignCenter});
  }
  draw_request_list(frame, take_left(area, std::min(0.27 * area.width(), 230.0)), requests, chosen, choose_request);
  take_left(area, 16);
  RequestPicture(frame, scene, requests[chosen]).draw(area);
}

}  // namespace stepwell
