-- Text, exhibits and blocks in Typst. The functions that they call are in theme/report.typ.

local styles = require("./tables").styles
local typst = { blocks = {} }

local function raw(text) return pandoc.RawBlock("typst", text) end

-- A string literal holds no markup.
local function literal(text) return '"' .. text:gsub('[\\"]', "\\%0") .. '"' end

local function content(text)
  return text:find(("[^ ]"):rep(21)) and "wrappable(" .. literal(text) .. ")" or literal(text)
end

function typst.text(text) return pandoc.RawInline("typst", "#" .. content(text) .. ";") end

local function call(opening, blocks)
  return pandoc.Blocks({ raw("#" .. opening .. "[") }) .. blocks .. pandoc.Blocks({ raw("]") })
end

local function row(cells)
  local parts = {}
  for column, cell in ipairs(cells) do
    local style = styles[cell.style]
    parts[column] = not style and content(cell.text)
      or ("styled(%s, %s, %s, %s)"):format(
        content(cell.text),
        style.fill and 'rgb("' .. style.fill .. '")' or "none",
        style.ink and 'rgb("' .. style.ink .. '")' or "ink",
        style.bold or false
      )
  end
  return table.concat(parts, ", ") .. ","
end

function typst.table(t, caption)
  local widths, rows = {}, {}
  for column, width in ipairs(t.widths) do widths[column] = ("%.4ffr"):format(width) end
  for index, cells in ipairs(t.rows) do
    rows[index] = (cells.continues and "table.hline(stroke: none), " or "") .. row(cells)
  end
  local opening = ("exhibit-table((%s,), (%s,), (%s), (\n%s\n), ranks: %s, form: %s, short: %s)"):format(
    table.concat(widths, ", "),
    table.concat(t.align, ", "),
    t.header and row(t.header) or "",
    table.concat(rows, "\n"),
    t.grid,
    t.form,
    t.short
  )
  return caption and call(opening, pandoc.Blocks({ pandoc.Plain(caption) })) or raw("#" .. opening)
end

function typst.figure(name, alt, caption)
  local opening = ('exhibit-figure("figures/%s.svg", %s)'):format(name, literal(alt))
  return call(opening, pandoc.Blocks({ pandoc.Plain(caption) }))
end

for _, name in ipairs({ "page-one", "report-title", "topic", "notice", "small-print" }) do
  typst.blocks[name] = function(div) return call(name, div.content) end
end

function typst.blocks.logo(div)
  return raw(("#logo(%s, %s)"):format(literal(div.attributes.picture), div.attributes.height))
end

return typst
