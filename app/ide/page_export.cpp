#include "app/ide/page_export.h"

#include <QTemporaryDir>

#include "app/ide/waiting.h"
#include "views/export/trace_page_model.h"
#include "views/extents/extents_view.h"
#include "views/graph/graph_view.h"
#include "views/iterations/iterations_view.h"
#include "views/memory/memory_view.h"
#include "views/session/session.h"
#include "views/timings/timings_view.h"

namespace stepwell {
namespace {

constexpr size_t most_kernels = 8;
constexpr QSize picture_size = {1000, 400};

/// In a view of its own, so that the page does not depend on the window's size, theme or zoom.
template <class ViewType>
PagePicture picture_of(Session& session, std::string title) {
  Theme light;
  ViewType view(session, light, nullptr);
  view.setAttribute(Qt::WA_DontShowOnScreen);
  view.setAttribute(Qt::WA_QuitOnClose, false);
  view.setFixedSize(picture_size);
  view.show();
  wait_while([&] { return std::ranges::any_of(view.template findChildren<Job*>(), &Job::busy); },
             QEventLoop::ExcludeUserInputEvents);
  // A large graph opens at its start. A page cannot be panned, but its pictures can be enlarged.
  view.grab();
  view.canvas().fit();
  const QTemporaryDir folder;
  if (!folder.isValid()) throw refusal({}, "cannot make a temporary folder: {}", folder.errorString().toStdString());
  const QString path = folder.filePath("picture.svg");
  view.export_to(path);
  return {std::move(title), read_file(path.toStdString())};
}

std::vector<PagePicture> pictures_of(Session& session, const PageContents& contents) {
  const Trace& trace = *contents.trace;
  std::vector<PagePicture> pictures;
  if (trace.find("map-to-gpu") != nullptr) {
    session.go_to_pass("map-to-gpu");
    pictures.push_back(picture_of<IterationsView>(session, "Iterations"));
  }
  session.go_to_pass(trace.snapshots.back().name);
  pictures.push_back(picture_of<GraphView>(session, "Stages and buffers"));
  const std::vector<KernelFacts>& kernels = trace.snapshots.back().facts->kernels;
  for (const KernelFacts& kernel : std::span(kernels).first(std::min(kernels.size(), most_kernels))) {
    session.go_to_kernel(kernel.name);
    pictures.push_back(picture_of<ExtentsView>(session, "Blocks and threads of " + kernel.name));
    if (!kernel.allocations.empty()) pictures.push_back(picture_of<MemoryView>(session, "Memory of " + kernel.name));
  }
  if (contents.run && contents.run->profile.ran_on != Target::Sim)
    pictures.push_back(picture_of<TimingsView>(session, "The run"));
  return pictures;
}

}  // namespace

void export_page(Session& session, const std::string& path) {
  wait_while([&] { return !session.idle(); }, QEventLoop::ExcludeUserInputEvents);
  if (!session.trace() || session.stale())
    throw session.failure().value_or(refusal({}, "there is no program to export"));
  PageContents contents{.trace = session.trace(), .settings = session.overrides()};
  const Runs& runs = session.runs();
  if (runs.latest() && runs.latest()->trace == contents.trace) contents.run = runs.latest();
  if (!contents.run && !contents.trace->failure) contents.run_failure = runs.failure();
  const auto go_back =
      qScopeGuard([&, pass = session.snapshot()->name, kernel = session.kernel_name(), pinned = session.selection()] {
        session.select(pinned);
        session.go_to_pass(pass);
        session.go_to_kernel(kernel);
      });
  session.select({});
  contents.pictures = pictures_of(session, contents);
  write_file(path, trace_page(contents));
}

}  // namespace stepwell
