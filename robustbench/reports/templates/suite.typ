#import "common.typ": *
#import "fitted.typ": fitted
#show: page-style

#if report.paper != "" and report.notes.len() > 0 {
  heading("How this differs from " + report.paper)
  notice(report.notes)
}

#for (position, part) in report.parts.enumerate() {
  heading(part.title)
  part.tables.map(numbers).join()
  if position == 0 and report.paper == "" { list(..report.notes.map(breakable)) }
  part.figures.map(figure => fitted(figure.name)).join()
  part.by_noiser.map(numbers).join()
  for experiment in part.experiments {
    heading(level: 2, experiment.name)
    notice(experiment.warnings)
    list(..experiment.headlines.map(breakable))
    if experiment.beside_paper { numbers(experiment.table) }
    set text(size: 7.5pt, fill: grey)
    list(..experiment.notes.map(breakable), ..if experiment.run != none { ("The full report is in " + experiment.run,) })
  }
}

#if report.not_run != "" [= Not run here
#report.not_run.]
