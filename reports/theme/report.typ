// The PDF's theme, as a Pandoc template. filters/typst.lua calls these functions.
#let ink = rgb("1F2933")
#let muted = rgb("52606D")
#let accent = rgb("005A8D")
#let rule = rgb("CBD2D9")

// Lets a long name break after its punctuation, or else every few letters.
#let wrappable(words) = {
  show regex("[^ ]{21,}"): word => {
    for piece in word.text.matches(regex("[^_./-]{1,12}[_./-]*|[_./-]")) { piece.text + box() }
  }
  words
}

#let styled(body, fill, color, bold) = table.cell(
  fill: fill,
  text(fill: color, weight: if bold { "semibold" } else { "regular" }, body),
)

#let caption(body) = text(size: 0.9em, fill: muted, {
  show strong: set text(fill: ink)
  body
})

#let exhibit-table(widths, aligns, header, cells, ranks: false, form: false, short: false, ..title) = {
  let heading((index, body)) = {
    let body = text(weight: "semibold", body)
    if ranks and index > 0 {
      let upright = box(width: 10.5em, align(left, text(size: 0.92em, par(leading: 0.3em, body))))
      body = rotate(-90deg, reflow: true, upright)
    }
    table.cell(fill: rgb("F0F4F8"), align: aligns.at(index) + bottom, body)
  }
  block(breakable: not short, above: 1.2em, below: 1.3em, {
    for words in title.pos() { block(sticky: true, below: 0.7em, caption(words)) }
    set text(size: 0.88em, hyphenate: false)
    set par(leading: 0.55em)
    set table.cell(breakable: false)
    table(
      columns: widths,
      align: aligns,
      inset: (x, y) => (
        x: if ranks and x > 0 { 0.1em } else { 0.5em },
        ..if x > 0 and aligns.slice(x - 1, x + 1) == (right, left) { (left: 1.5em) },
        y: if form and y > 0 { 0.85em } else { 0.52em },
      ),
      stroke: (x: none, y: 0.4pt + rule),
      ..if header != () { (table.header(..header.enumerate().map(heading)),) },
      ..cells,
    )
  })
}

#let exhibit-figure(path, alt, words) = block(breakable: false, above: 1.4em, below: 1.4em, {
  image(path, alt: alt, width: 100%)
  block(above: 0.5em, caption(words))
})

#let logo(path, height) = block(below: 1.2em, image(path, alt: "Logo", height: height))
#let report-title(body) = block(below: 0.8em, text(size: 2em, weight: "semibold", fill: accent, par(leading: 0.4em, body)))
#let topic(body) = block(sticky: true, above: 1.2em, below: 0.7em, text(size: 1.15em, weight: "semibold", fill: accent, body))
#let small-print(body) = text(size: 0.85em, fill: muted, body)
#let notice(body) = block(width: 100%, inset: 0.8em, fill: rgb("FDF4E3"), stroke: (left: 2.5pt + rgb("E69F00")), body)

// Page one is set in the largest type that keeps it on one page.
#let page-one(body) = {
  layout(page => {
    let sized(size) = block(width: page.width, text(size: size, body))
    let fits(size) = measure(sized(size)).height <= page.height
    let size = (10pt, 9.5pt, 9pt, 8.5pt, 8pt, 7.5pt).find(fits)
    sized(if size == none { 7pt } else { size })
  })
  pagebreak(weak: true)
  topic[Contents]
  outline(title: none, depth: 1)
}

#set document(title: [$title$])
#set text(font: ("Source Sans Pro", "DejaVu Sans"), size: 10pt, fill: ink, lang: "en")
#set par(leading: 0.6em, spacing: 1em)
#set list(spacing: 0.75em)
#set strong(delta: 200)
#set heading(numbering: "1.1")
#show heading: set text(fill: accent, weight: "semibold")
#show heading.where(level: 1): set text(size: 15pt)
#show heading.where(level: 1): set block(above: 1.6em, below: 0.8em)
#show heading.where(level: 2): set text(size: 11.5pt)
#show heading.where(level: 2): set block(above: 1.4em, below: 0.8em)
#show link: set text(fill: accent)
#set page(
  paper: "$papersize$",
  margin: (x: 2cm, top: 1.8cm, bottom: 2cm),
  footer: context text(size: 8pt, fill: muted)[
    Dossier $dossier$ #h(1fr) Page #counter(page).display("1 of 1", both: true)
  ],
)

$body$
