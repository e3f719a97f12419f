#import "common.typ": *
#import "fitted.typ": fitted
#show: page-style

= All runs

#(report.tables + report.more_tables).map(numbers).join()
#list(..report.not_ranked.map(breakable))
#report.figures.map(figure => fitted(figure.name)).join()

#for section in report.sections {
  heading(section.title)
  for metric in section.metrics {
    heading(level: 2, metric.name)
    notice(metric.warnings)
    opening(metric)
    metric.tables.map(numbers).join()
  }
  heading(level: 2)[Method]
  par(breakable(section.method))
  list(..section.warnings.map(breakable))
  signed(section.signature)
}
