// Draws the figures that charts.py and heatmap.py describe.
#import "common.typ": breakable, grey

#let rule = 0.4pt + luma(225)
#let share(axis, value) = (value - axis.low) / (axis.high - axis.low)
#let line-stroke(style) = (
  paint: rgb(style.colour), thickness: 1.1pt, join: "round",
  dash: if style.dashes.len() > 0 { style.dashes.map(length => length * 1.1pt) },
)

#let marker(style, x, y, radius: 1.7pt) = if style.marker.len() == 0 {
  place(dx: x - radius, dy: y - radius, circle(radius: radius, fill: rgb(style.colour)))
} else {
  place(dx: x, dy: y, polygon(fill: rgb(style.colour), ..style.marker.map(((a, b)) => (a * radius, b * radius))))
}

#let key(entries, swatch) = par(leading: 0.7em, entries.dedup(key: each => each.label).map(each => {
  box[#box(width: 19pt, height: 6pt, swatch(each.style)) #breakable(each.label)]
}).join(h(9pt, weak: true)))

#let line-swatch(style) = {
  place(line(start: (0pt, 3pt), end: (18pt, 3pt), stroke: line-stroke(style)))
  marker(style, 9pt, 3pt)
}

#let curves(series, x, y) = {
  let known(column) = series.points.filter(point => point.len() > column and point.at(column) != none)
  let path(column) = known(column).map(point => (x(point.first()), y(point.at(column))))
  let colour = rgb(series.style.colour)
  if known(2).len() > 1 { place(polygon(fill: colour.transparentize(82%), ..path(2), ..path(3).rev())) }
  let points = path(1)
  if points.len() > 1 {
    place(curve(stroke: line-stroke(series.style), curve.move(points.first()), ..points.slice(1).map(curve.line)))
  }
  for (least, most) in path(4).zip(path(5)) { place(line(start: least, end: most, stroke: 0.7pt + colour)) }
  for (across, down) in points { marker(series.style, across, down) }
}

// The room left of a plot, for the label and the ticks of its y axis.
#let left-margin(panel) = 13pt + 4.2pt * calc.max(..panel.y.ticks.map(((_, name)) => name.clusters().len()))

#let plot(panel, size) = box(width: size.width, height: size.height, {
  let margin = left-margin(panel)
  let (width, height) = (size.width - margin - 3pt, size.height - 23pt)
  let x(value) = margin + width * share(panel.x, value)
  let y(value) = height * (1 - share(panel.y, value))
  for (value, name) in panel.y.ticks {
    place(dx: margin, dy: y(value), line(length: width, stroke: if value == 0 { 0.5pt + luma(130) } else { rule }))
    place(dy: y(value) - 2.5pt, box(width: margin - 2pt, align(right, text(size: 7pt, name))))
  }
  for (value, name) in panel.x.ticks {
    place(line(start: (x(value), 0pt), end: (x(value), height), stroke: rule))
    place(dx: x(value) - 15pt, dy: height + 3pt, box(width: 30pt, align(center, text(size: 7pt, name))))
  }
  place(dx: margin, rect(width: width, height: height, stroke: (left: 0.5pt, bottom: 0.5pt)))
  place(dx: margin, dy: height + 13pt, box(width: width, align(center, panel.x.label)))
  place(rotate(-90deg, reflow: true, box(width: height, align(center, panel.y.label))))
  for series in panel.series { curves(series, x, y) }
  place(dx: margin, box(width: width, height: height, inset: 4pt, align(center + horizon, panel.note)))
})

#let line-chart(chart) = {
  let size = if chart.columns == 1 { (width: 74mm, height: 50mm) } else { (width: 48mm, height: 41mm) }
  block(width: chart.columns * (size.width + 4pt) - 4pt, {
    grid(
      columns: (size.width,) * chart.columns, column-gutter: 4pt, row-gutter: 8pt, align: bottom,
      ..chart.panels.map(panel => stack(
        spacing: 5pt, pad(left: left-margin(panel), strong(breakable(panel.title))), plot(panel, size),
      )),
    )
    set align(center)
    key(chart.panels.map(panel => panel.series).flatten(), line-swatch)
    if chart.caption != "" { text(fill: grey, size: 7.5pt, breakable(chart.caption)) }
  })
}

// A marker stands before each bar, so that the bars can be told apart in grey.
#let bar-chart(chart) = block(width: 160mm, {
  let (width, thickness) = (104mm, 8pt)
  let x(value) = 9pt + width * share(chart.x, value)
  let bars(group) = box(width: 100%, height: group.len() * thickness + 5pt, {
    for (value, _) in chart.x.ticks {
      let stroke = if value == 0 { 0.5pt + luma(130) } else { rule }
      place(line(start: (x(value), 0pt), end: (x(value), 100%), stroke: stroke))
    }
    for (row, bar) in group.enumerate() {
      let middle = 2.5pt + (row + 0.5) * thickness
      let (start, end) = (0, bar.value).sorted().map(x)
      marker(bar.style, 4pt, middle)
      place(dx: start, dy: middle - 3.2pt, rect(width: end - start, height: 6.4pt, fill: rgb(bar.style.colour)))
      if bar.low != none {
        place(line(start: (x(bar.low), middle), end: (x(bar.high), middle), stroke: 0.6pt + luma(70)))
        end = calc.max(end, x(bar.high))
      }
      place(dx: end + 3pt, dy: middle - 2.5pt, text(size: 7pt, bar.text))
    }
  })
  let swatch(style) = {
    marker(style, 3pt, 3pt)
    place(dx: 8pt, rect(width: 10pt, height: 6pt, fill: rgb(style.colour)))
  }
  pad(left: 42mm + 9pt, key(chart.groups.map(((_, group)) => group).flatten(), swatch))
  grid(
    columns: (42mm, 1fr), align: (right + horizon, left + top),
    ..chart.groups.map(((name, group)) => (pad(right: 3pt, y: 2pt, breakable(name)), bars(group))).flatten(),
    [], box(width: 100%, height: 21pt, {
      for (value, name) in chart.x.ticks {
        place(dx: x(value) - 15pt, dy: 3pt, box(width: 30pt, align(center, text(size: 7pt, name))))
      }
      place(dx: 9pt, dy: 13pt, box(width: width, align(center, breakable(chart.x.label))))
    }),
  )
  text(fill: grey, size: 7.5pt, breakable(chart.caption))
})
