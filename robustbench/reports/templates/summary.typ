#import "common.typ": *
#import "opening.typ": one-page, summary
#show: page-style.with(numbering: none)

#note(report.data)
#one-page(summary(report.summary))
