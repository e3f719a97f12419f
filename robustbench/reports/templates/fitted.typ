// An image at its own size, or smaller if it would not fit on a page.
#let fitted(name) = context {
  let size = measure(image(name))
  let factor = calc.min(1, 176mm / size.width, 235mm / size.height)
  block(breakable: false, image(name, width: factor * size.width))
}
