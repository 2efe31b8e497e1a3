#include "views/export/trace_page_model.h"

#include <QFile>
#include <QFileInfo>

#include "core/run/figures.h"
#include "core/support/text.h"
#include "core/trace/unified_diff.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

constexpr int context_lines = 3;

/// Everything that is not this file's own markup goes through here.
std::string escaped(std::string_view text) {
  return to_qt(std::string(text)).toHtmlEscaped().toStdString();
}

std::string line_html(const UnifiedLine& line) {
  using Kind = UnifiedLine::Kind;
  if (line.kind == Kind::Folded) return fmt::format("<p class=fold>⋯ {}</p>", count_of(line.folded, "unchanged line"));
  std::string html = line.kind == Kind::Same ? "<p>" : line.kind == Kind::Added ? "<p class=new>" : "<p class=old>";
  for (const auto& [piece, differs] : line.pieces())
    html += differs ? "<mark>" + escaped(piece) + "</mark>" : escaped(piece);
  return html + "</p>";
}

std::string diff_html(const Listing& before, const Listing& after, const Diff& change) {
  std::string html = "<div class=code>";
  for (const UnifiedLine& line : unified_lines(before, after, change, context_lines)) html += line_html(line);
  return html + "</div>";
}

std::string remarks_html(const std::vector<Remark>& remarks) {
  std::string html;
  for (const Remark& remark : remarks) {
    html +=
        fmt::format("<li>{}{}{}</li>", remark.severity == Severity::Warning ? "<b class=bad>Warning:</b> " : "",
                    escaped(remark.message),
                    remark.where.known() ? fmt::format(" <a href=#line-{0}>line&nbsp;{0}</a>", remark.where.line) : "");
  }
  return html.empty() ? html : "<ul>" + html + "</ul>";
}

std::string where_it_ran(const Profile& profile) {
  if (profile.ran_on == Target::Cuda) return fmt::format("Ran on {}. Results: {}.", profile.device, profile.checked);
  return profile.ran_on == Target::Cpu ? "Ran on the CPU."
                                       : "Ran on the simulator: counts are simulated, and there are no GPU times.";
}

class PageWriter {
 public:
  explicit PageWriter(const PageContents& contents)
      : contents_(contents), trace_(*contents.trace), source_(trace_.source) {
    // The page is for other people, who need not see the author's folders.
    source_.path = QFileInfo(to_qt(source_.path)).fileName().toStdString();
  }

  std::string page() {
    add_source();
    add_pictures();
    add_run();
    for (size_t index = 1; index < trace_.snapshots.size(); ++index)
      add_pass(trace_.snapshots[index - 1], trace_.snapshots[index]);
    if (trace_.failure) add_section("failure", "Lowering stopped", "", diagnostic_html(trace_.failure->diagnostic));
    QFile style(":/page.css");
    if (!style.open(QFile::ReadOnly)) throw internal_error("the page's style sheet is missing");
    std::vector<std::string> settings = contents_.settings;
    settings.insert(settings.begin(), std::string(trace_.architecture->name));
    return fmt::format(R"(<!DOCTYPE html>
<html lang=en><head><meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name=viewport content="width=device-width, initial-scale=1"><meta name=stepwell-page content=1>
<title>{0} – Stepwell</title><style>{1}</style></head>
<body><nav>{2}</nav><main><h1>{0}</h1><p class=muted>Lowered by Stepwell for {3}.</p>
{4}</main></body></html>
)",
                       escaped(source_.path), style.readAll().toStdString(), links_, escaped(join(settings, ", ")),
                       sections_);
  }

 private:
  [[nodiscard]] std::string diagnostic_html(const Diagnostic& diagnostic) const {
    return fmt::format("<pre class=bad>{}</pre>", escaped(render(diagnostic, source_)));
  }

  void add_section(const std::string& id, const std::string& title, const std::string& aside, const std::string& body) {
    links_ += fmt::format("<a href=\"#{}\">{}<small>{}</small></a>", escaped(id), escaped(title), aside);
    sections_ += fmt::format("<section id=\"{}\"><h2>{} <small>{}</small></h2>{}</section>\n", escaped(id),
                             escaped(title), aside, body);
  }

  void add_source() {
    std::string html = "<div class=\"code source\">";
    for (int number = 0; const std::string_view line : lines_of(source_.text))
      html += fmt::format("<p id=line-{0} data-line={0}>{1}</p>", ++number, escaped(line));
    add_section("source", "Source", "", html + "</div>" + remarks_html(trace_.snapshots[0].remarks));
  }

  /// As images, an SVG can run no script and style nothing else.
  void add_pictures() {
    std::string html;
    for (const PagePicture& picture : contents_.pictures) {
      html += fmt::format("<h3>{0}</h3><img alt=\"{0}\" src=\"data:image/svg+xml;base64,{1}\">", escaped(picture.title),
                          QByteArray::fromStdString(picture.svg).toBase64().toStdString());
    }
    if (!html.empty()) add_section("pictures", "Pictures", "", html);
  }

  void add_run() {
    if (contents_.run_failure)
      return add_section("run", "Run", "failed", diagnostic_html(contents_.run_failure->diagnostic));
    if (!contents_.run) return;
    const Profile& profile = contents_.run->profile;
    std::string html = fmt::format("<p>{}</p>", escaped(where_it_ran(profile)));
    for (const Finding& finding : contents_.run->execution.result.findings) {
      if (finding.is_fault()) html += diagnostic_html(finding.diagnostic());
    }
    html += "<table>";
    std::string section;
    for (const FigureRow& row : compare_profiles(profile, profile)) {
      if (std::exchange(section, row.section) != row.section)
        html += fmt::format("<tr><th colspan=2>{}</th></tr>", escaped(section));
      html += fmt::format("<tr><td>{}</td><td>{}</td></tr>", escaped(row.label), escaped(row.values[0]));
    }
    add_section("run", "Run", "", html + "</table>");
  }

  void add_pass(const Snapshot& before, const Snapshot& after) {
    const Pass& pass = *after.pass;
    if (std::exchange(phase_, pass.phase) != pass.phase) links_ += fmt::format("<b>{}</b>", escaped(phase_));
    const Diff change = after.changed ? diff(before.listing(), after.listing()) : Diff();
    std::string html = fmt::format("<details><summary>{}</summary><p>{}</p></details>{}", escaped(pass.summary),
                                   escaped(pass.description), remarks_html(after.remarks));
    if (!change.empty()) {
      html += fmt::format("{}<details><summary>The whole program after it</summary><pre>{}</pre></details>",
                          diff_html(before.listing(), after.listing(), change), escaped(after.listing().text));
    }
    add_section("pass-" + after.name, after.name,
                after.skipped    ? "skipped"
                : change.empty() ? "no change"
                                 : describe_counts(change.added + change.changed, change.removed + change.changed, 0),
                html);
  }

  const PageContents& contents_;
  const Trace& trace_;
  SourceFile source_;
  std::string phase_;
  std::string links_;
  std::string sections_;
};

}  // namespace

std::string trace_page(const PageContents& contents) {
  return PageWriter(contents).page();
}

}  // namespace stepwell
