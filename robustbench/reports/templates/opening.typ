// The summary of one metric. summary.html shows the same in the HTML report.
#import "common.typ": *
#import "charts.typ": bar-chart

#let paragraphs(title, sentences) = if sentences.len() > 0 {
  heading(level: 2, title)
  sentences.map(breakable).join(" ")
}

#let summary(own) = {
  list(spacing: 0.8em, ..own.verdict.map(sentence => text(size: 10pt, breakable(sentence))))
  notice(own.warnings)
  paragraphs("What costs most", own.costs)
  if own.chart != none { block(breakable: false, text(size: 8pt, bar-chart(own.chart))) }
  paragraphs("How often outputs fail", own.failures)
  own.failure_tables.map(numbers).join()
  paragraphs("The best remedy", own.remedies)
  block(width: 100%, above: 1.4em, inset: (top: 6pt), stroke: (top: 0.3pt + luma(180)), {
    set text(size: 7.5pt, fill: grey)
    breakable(own.definitions)
    for (label, explanation) in own.noisers [ #strong(breakable(label)): #explanation]
  })
}

// Shrinks its body as far as is needed to fit the rest of the page.
#let one-page(body) = block(height: 1fr, layout(room => {
  let shrunk(factor) = block(width: room.width / factor, body)
  let factor = 1.0
  while measure(shrunk(factor)).height * factor > room.height { factor *= 0.95 }
  place(scale(factor * 100%, origin: top + left, reflow: true, shrunk(factor)))
}))
