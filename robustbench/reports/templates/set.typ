#import "common.typ": *
#import "set_summary.typ": summary
#show: page-style

= Summary
#summary(false)

#for part in report.parts {
  heading(part.title)
  part.tables.map(numbers).join()
  for (name, caption) in part.figures { fitted(name, caption) }
  part.more_tables.map(numbers).join()
  for section in part.sections {
    heading(level: 2, breakable(section.name))
    if section.beside_paper { numbers(section.measured) }
    for metric in section.metrics {
      if section.metrics.len() > 1 { heading(level: 3, metric.name) }
      notice(metric.warnings)
      opening(metric)
      metric.tables.map(numbers).join()
    }
    set text(size: 7.5pt, fill: grey)
    if section.method != none { par(breakable(section.method)) }
    list(..(section.notes + section.reports.map(run => "The full report is in " + run)).map(breakable))
    if section.signature.len() > 0 { signed(section.signature) }
  }
}
