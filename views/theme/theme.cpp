#include "views/theme/theme.h"

#include <QApplication>
#include <QFile>
#include <QFontDatabase>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QPixmapCache>
#include <QProxyStyle>
#include <QSvgRenderer>
#include <array>

namespace stepwell {
namespace {

QColor translucent(QRgb rgb, int alpha) {
  QColor colour(rgb);
  colour.setAlpha(alpha);
  return colour;
}

// clang-format off
Colours light_colours() {
  return {.base = 0xffffff, .panel = 0xf4f5f7, .raised = 0xe8eaee, .border = 0xd6d9df, .grid = 0xeaecf0,
          .text = 0x1e2229, .muted = 0x5b6370, .faint = 0x959ca8,
          .accent = 0x1f66d0, .on_accent = 0xffffff, .current = 0xd9e6fa,
          .error = 0xa01020, .warning = 0x9a6400, .success = 0x087a70,
          .hovered = translucent(0xf2c200, 28), .pinned = translucent(0xf2c200, 60), .pinned_edge = 0xc08f00,
          .pinned_halo = 0xffd83d,
          .added = 0x1563c4, .removed = 0xb8500a,
          .added_line = translucent(0x2f86f6, 24), .removed_line = translucent(0xf2701d, 24),
          .added_token = translucent(0x2f86f6, 58), .removed_token = translucent(0xf2701d, 62),
          .keyword = 0x7a3ab8, .type = 0x0a7285, .number = 0xa14a08, .string = 0x3a7420, .comment = 0x69727f,
          .function = 0x1d56b0, .gpu = 0xb0246f};
}

Colours dark_colours() {
  return {.base = 0x181b21, .panel = 0x20242b, .raised = 0x2d323c, .border = 0x353b46, .grid = 0x272c34,
          .text = 0xdde1e8, .muted = 0x9ca5b3, .faint = 0x667080,
          .accent = 0x6aa6ff, .on_accent = 0x0e1623, .current = 0x263a59,
          .error = 0xf77d67, .warning = 0xe8b44b, .success = 0x52cba6,
          .hovered = translucent(0xf5d04c, 16), .pinned = translucent(0xf5d04c, 32), .pinned_edge = 0xf0c94a,
          .pinned_halo = 0x9c8020,
          .added = 0x74b2ff, .removed = 0xf5a263,
          .added_line = translucent(0x3f8cf5, 32), .removed_line = translucent(0xf2802d, 26),
          .added_token = translucent(0x3f8cf5, 78), .removed_token = translucent(0xf2802d, 66),
          .keyword = 0xc59df5, .type = 0x62c8d6, .number = 0xf0b47e, .string = 0xa3cf86, .comment = 0x848e9d,
          .function = 0x8ab8ff, .gpu = 0xf590c2};
}
// clang-format on

/// After Okabe and Ito's palette, with its yellow left to the highlight. The theme's test keeps them apart.
constexpr std::array<QRgb, Theme::series_count> light_series = {0x005d9e, 0xcf8405, 0x168c5e, 0xb5619d,
                                                                0x3b9cd6, 0xc95600, 0x64626d};
constexpr std::array<QRgb, Theme::series_count> dark_series = {0x4093d7, 0xe9a10c, 0x3dc290, 0xd29ed2,
                                                               0x95d7fc, 0xe87230, 0x9293a4};

QByteArray read_resource(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

class ThemedIcon : public QIconEngine {
 public:
  ThemedIcon(const Theme& theme, QString name, QColor Colours::* colour)
      : theme_(theme), name_(std::move(name)), colour_(colour) {}

  void paint(QPainter* painter, const QRect& area, QIcon::Mode mode, QIcon::State state) override {
    painter->drawPixmap(area, pixmap(area.size() * painter->device()->devicePixelRatioF(), mode, state));
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State /*state*/) override {
    const QString colour = (theme_.colours().*(mode == QIcon::Disabled ? &Colours::faint : colour_)).name();
    const QString key = QString("icon %1 %2 %3 %4").arg(name_, colour).arg(size.width()).arg(size.height());
    QPixmap pixmap;
    if (!QPixmapCache::find(key, &pixmap)) {
      pixmap = render(size, colour);
      QPixmapCache::insert(key, pixmap);
    }
    return pixmap;
  }

  [[nodiscard]] QIconEngine* clone() const override { return new ThemedIcon(theme_, name_, colour_); }

 private:
  [[nodiscard]] QPixmap render(const QSize& size, const QString& colour) const {
    QPixmap pixmap(size);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    QSvgRenderer(read_resource(":/icons/" + name_ + ".svg").replace("currentColor", colour.toLatin1()))
        .render(&painter);
    return pixmap;
  }

  const Theme& theme_;
  QString name_;
  QColor Colours::* colour_;
};

/// Fusion, without its bitmaps in dialogs.
class FlatStyle : public QProxyStyle {
 public:
  explicit FlatStyle(const Theme& theme) : QProxyStyle("Fusion"), theme_(theme) {}

  QIcon standardIcon(StandardPixmap icon, const QStyleOption* option, const QWidget* widget) const override {
    if (icon == SP_MessageBoxQuestion || icon == SP_MessageBoxInformation) return theme_.icon("note", &Colours::accent);
    if (icon == SP_MessageBoxWarning) return theme_.icon("warning", &Colours::warning);
    if (icon == SP_MessageBoxCritical) return theme_.icon("error", &Colours::error);
    return QProxyStyle::standardIcon(icon, option, widget);
  }

  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* data) const override {
    if (hint == SH_DialogButtonBox_ButtonsHaveIcons) return 0;
    // A menu bar has the focus only while it is used from the keyboard.
    if (hint == SH_UnderlineShortcut && widget != nullptr && widget->inherits("QMenuBar")) return widget->hasFocus();
    return QProxyStyle::styleHint(hint, option, widget, data);
  }

 private:
  const Theme& theme_;
};

QPalette palette_of(const Colours& colours) {
  QPalette palette(colours.text, colours.panel, colours.raised, colours.border, colours.border, colours.text,
                   colours.on_accent, colours.base, colours.panel);
  palette.setColor(QPalette::AlternateBase, colours.panel);
  palette.setColor(QPalette::Highlight, colours.current);
  palette.setColor(QPalette::HighlightedText, colours.text);
  palette.setColor(QPalette::PlaceholderText, colours.faint);
  palette.setColor(QPalette::Link, colours.accent);
  for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText}) {
    palette.setColor(QPalette::Disabled, role, colours.faint);
  }
  return palette;
}

QString style_sheet_of(const Colours& colours) {
  const std::pair<const char*, QColor> names[] = {
      {"@base", colours.base},           {"@panel", colours.panel},
      {"@raised", colours.raised},       {"@border", colours.border},
      {"@text", colours.text},           {"@muted", colours.muted},
      {"@faint", colours.faint},         {"@accent", colours.accent},
      {"@on_accent", colours.on_accent}, {"@error", colours.error},
      {"@current", colours.current},     {"@notice", mix(colours.base, colours.warning, 0.14)}};
  QString sheet = read_resource(":/window.qss");
  for (const auto& [name, colour] : names) sheet.replace(name, colour.name());
  return sheet;
}

}  // namespace

Theme::Theme(Mode mode) : mode_(mode), colours_(dark() ? dark_colours() : light_colours()) {}

void Theme::set_mode(Mode mode) {
  if (mode == mode_) return;
  mode_ = mode;
  colours_ = dark() ? dark_colours() : light_colours();
  if (styles_application_) style_application();
  Q_EMIT changed();
}

void Theme::apply_to_application() {
  styles_application_ = true;
  QApplication::setStyle(new FlatStyle(*this));
  QApplication::setFont(font());
  style_application();
}

void Theme::style_application() const {
  QApplication::setPalette(palette_of(colours_));
  qApp->setStyleSheet(style_sheet_of(colours_));
}

QColor Theme::series(int index) const {
  return (dark() ? dark_series : light_series)[static_cast<unsigned>(index) % series_count];
}

QColor Theme::series_fill(int index) const {
  return mix(colours_.base, series(index), dark() ? 0.32 : 0.22);
}

QFont Theme::font() const {
  QFont font;
  font.setFamilies({"Inter", QFontDatabase::systemFont(QFontDatabase::GeneralFont).family()});
  font.setPixelSize(12);
  return font;
}

QFont Theme::small_font() const {
  QFont small = font();
  small.setPixelSize(11);
  return small;
}

QFont Theme::code_font() const {
  QFont font(QFontDatabase::hasFamily("JetBrains Mono") ? "JetBrains Mono" : "DejaVu Sans Mono");
  // Ligatures would hide what was written: `->`, `<=`, `..`.
  font.setStyleHint(QFont::Monospace, QFont::PreferNoShaping);
  font.setPixelSize(12 + code_zoom_);
  return magnified(font);
}

QFont Theme::prose_font() const {
  QFont prose = font();
  prose.setPixelSize(prose.pixelSize() + std::max(0, code_zoom_));
  return magnified(prose);
}

QFont Theme::magnified(QFont font) const {
  font.setPixelSize(qRound(font.pixelSize() * magnification()));
  return font;
}

void Theme::set_presenting(bool is_on) {
  is_presenting_ = is_on;
  Q_EMIT changed();
}

void Theme::set_code_zoom(int pixels) {
  code_zoom_ = std::clamp(pixels, -3, 20);
  Q_EMIT changed();
}

QIcon Theme::icon(const QString& name, QColor Colours::* colour) const {
  return QIcon(new ThemedIcon(*this, name, colour));
}

QColor heat_colour(const Colours& colours, double level) {
  return level > 0 ? mix(colours.base, QColor(0xf0701e), 0.1 + 0.45 * level) : colours.base;
}

QColor mix(const QColor& under, const QColor& over, double amount) {
  const auto channel = [&](int a, int b) { return qRound(a + (b - a) * amount); };
  return {channel(under.red(), over.red()), channel(under.green(), over.green()), channel(under.blue(), over.blue())};
}

}  // namespace stepwell
