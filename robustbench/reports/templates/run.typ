#import "common.typ": *
#import "opening.typ": one-page, summary
#show: page-style

#let red = rgb("#fde3e0")
#let written-in(language, body) = block(width: 100%, below: 0pt, above: 0.7em, {
  set text(dir: if language.dir == "rtl" { rtl } else { ltr })
  body
})
#let marks(stretches) = written-in(report.source, for (value, edited) in stretches {
  if edited { highlight(fill: rgb("#ffd966"), top-edge: 0.95em, bottom-edge: -0.3em, value) } else { value }
})
#let chip(fill, body) = box(fill: fill, inset: (x: 1pt), outset: (y: 2pt), text(size: 7.5pt, body))
#let pieces(values) = written-in(report.source, values.map(((piece, unknown)) => {
  if unknown { chip(red, underline(piece)) } else { chip(rgb("#e6f0f7"), piece) }
}).join(h(0.8pt)))
#let judged(output) = {
  let score = if output.score != "" { chip(luma(238), output.score) }
  grid(columns: (1fr, auto), column-gutter: 3mm, written-in(report.target, breakable(output.text)), score)
  if output.failed.len() > 0 { block(above: 0.7em, output.failed.map(title => chip(red, "Failed: " + title)).join(h(3pt))) }
}

#let example(own) = {
  heading(level: 2, breakable(own.heading))
  let is-long = own.systems.len() > 5 or own.clean.map(part => part.first().len()).sum(default: 0) > 200
  block(breakable: is-long, entries(
    term("clean source"), marks(own.clean),
    term("noisy source"), marks(own.noisy),
    ..for system in own.systems {
      if system.picture != none {
        let width = calc.min(system.picture.width * 0.85pt, 139mm)
        (term(system.system + " saw"), image(system.picture.name, width: width))
      } else if system.pieces.len() > 0 {
        (term(system.system + " saw"), pieces(system.pieces))
      }
    },
    ..if own.reference != none { (term("reference"), written-in(report.target, breakable(own.reference))) },
    ..for system in own.systems {
      (term(system.system + ", from clean"), judged(system.clean))
      (term(system.system + ", from noisy"), judged(system.noisy))
    },
  ))
}
#let examples(title, kind) = if report.at(kind).len() > 0 {
  heading(title)
  note(report.terms.at(kind) + " " + report.views, sticky: true)
  report.at(kind).map(example).join()
}
#let tables(metric, ..names) = for name in names.pos() { metric.tables.at(name).map(numbers).join() }
#let curves(name, subject) = fitted(name, subject + " against the noise level")
#let plot(metric, view) = if view in metric.figures { curves(metric.figures.at(view), metric.name + " " + view) }

#note(report.data)
#one-page(summary(report.metrics.first().summary))
#pagebreak()

#for (place, metric) in report.metrics.enumerate() {
  heading("Findings: " + metric.name)
  if place > 0 {
    let own = metric.summary
    par(strong(breakable(own.headline)))
    list(..(own.verdict + own.cost + own.remedy).map(breakable))
    notice(own.warning.filter(warning => warning not in report.metrics.first().summary.warning))
  }
  heat-map(metric.heat)
  if metric.heat_image != none { note(metric.heat.caption) }
  list(..metric.summary.detail.map(breakable))
  tables(metric, "kinds")
  plot(metric, "score")
}

#if report.noisers.len() > 0 {
  heading[What each noise does]
  if report.examples.len() > 0 { note(report.terms.noisers, sticky: true) }
  entries(..for noiser in report.noisers {
    (term(noiser.label), block(breakable: false, {
      noiser.explanation
      if noiser.example != none { marks(noiser.example.clean) + marks(noiser.example.noisy) }
    }))
  })
}

#if report.failures != none and report.failures.checks.len() > 0 {
  let (any, ..checks) = report.failures.checks
  heading[Failures]
  note(report.terms.checks + " " + report.failures.passed)
  entries(..for check in checks { (term(check.title), check.explanation) })
  report.failures.tables.map(numbers).join()
  if any.image != none { curves(any.image, "The failure rate") }
  (any.tables + report.failures.tests).map(numbers).join()
}

#if report.metrics.first().tables.defences.len() > 0 {
  heading[Defences]
  note(report.terms.defence, sticky: true)
  for metric in report.metrics { metric.tables.defences.map(numbers).join() }
}

#for metric in report.metrics {
  heading("Statistics: " + metric.name)
  note(report.terms.statistics, sticky: true)
  notice(metric.summary.warning)
  tables(metric, "summary", "tests")
  plot(metric, "difference")
  tables(metric, "scores", "recovered", "seeds")
}

= Diagnosis

#report.diagnosis.map(numbers).join()
#for metric in report.metrics { tables(metric, "lengths") }

#examples("The segments that lost most for the least noise", "fragile")
#examples("Examples of each noise", "examples")

#if report.metrics.first().tables.deltas.len() > 0 {
  heading[Changes at every noise level]
  for metric in report.metrics { tables(metric, "deltas") }
}

= Method

#breakable(report.method)

#signed(report.signature)
#report.usage.map(note).join()

#if report.metrics.first().summary.note.len() > 0 {
  heading[Other warnings]
  notice(report.metrics.first().summary.note)
}
