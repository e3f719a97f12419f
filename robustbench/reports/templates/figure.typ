// Turns one SVG figure into a PDF or a PNG of the same size.
#import "common.typ": fonts, report

#set document(date: none)
#set page(width: auto, height: auto, margin: 0pt)
#set text(font: fonts)
#image(report.image)
