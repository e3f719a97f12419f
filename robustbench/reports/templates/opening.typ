// The summary of one metric. summary.html shows the same in the HTML report.
#import "common.typ": *

#let paragraphs(title, sentences) = if sentences.len() > 0 {
  heading(level: 2, title)
  sentences.map(breakable).join(parbreak())
}

#let summary(own) = {
  set par(spacing: 0.9em)
  if own.headline != "" { block(below: 1.2em, text(size: 11.5pt, strong(breakable(own.headline)))) }
  notice(own.warning)
  list(tight: false, spacing: 0.9em, ..own.verdict.map(breakable))
  if own.chart != none {
    heading(level: 2)[What costs most]
    own.cost.map(breakable).join(" ")
    block(breakable: false, image(own.image, alt: own.chart.caption))
  }
  paragraphs("How often outputs fail", own.failure)
  own.failure_tables.map(numbers).join()
  paragraphs("The best remedy", own.remedy)
  block(width: 100%, above: 1.4em, inset: (top: 6pt), stroke: (top: 0.3pt + luma(180)), {
    set text(size: 7.5pt, fill: grey)
    par(breakable(own.definitions))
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
