// The one-page summary of a set of runs. set.typ opens with it, and set_summary.html has the same.
#import "common.typ": *
#import "opening.typ": one-page, summary as run-summary

#let summary(with-tables) = {
  for part in report.summary {
    if part.title != "" and (with-tables or part.findings.len() > 0) { heading(level: 2, breakable(part.title)) }
    list(tight: false, spacing: 0.9em, ..part.findings.map(breakable))
    notice(part.warnings)
    if with-tables { part.tables.map(numbers).join() }
  }
  if report.paper != "" and report.notes.len() > 0 { heading(level: 2, "How this differs from " + report.paper) }
  notice(report.notes)
  if with-tables { note(text(size: 7.5pt, breakable(report.definitions))) }
}

#show: page-style.with(numbering: none)
#one-page(if report.single == none { summary(true) } else { note(report.single.name) + run-summary(report.single) })
