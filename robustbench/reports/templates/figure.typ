// One figure on a page of its own size.
#import "common.typ": breakable, fonts, grey, heat-map, report
#import "charts.typ": bar-chart, line-chart

#set document(date: none)
#set page(width: auto, height: auto, margin: 4pt, fill: white)
#set text(font: fonts, size: 8pt, top-edge: 0.72em)
#set par(spacing: 0.9em, leading: 0.5em)

#if "panels" in report {
  line-chart(report)
} else if "groups" in report {
  bar-chart(report)
} else {
  context block(width: calc.max(60mm, measure(heat-map(report)).width), {
    heat-map(report)
    text(fill: grey, size: 7.5pt, breakable(report.caption))
  })
}
