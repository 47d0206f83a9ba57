-- Text, exhibits and blocks in HTML.

local xml = require("./tokens").xml
local styles = require("./tables").styles
local html = { blocks = {} }

local function raw(text) return pandoc.RawBlock("html", text) end

function html.text(text) return pandoc.Str(text) end

local function row(cells, tag, align)
  local parts = {}
  for column, cell in ipairs(cells) do
    local style = styles[cell.style] or {}
    local css = (style.fill and "background:#" .. style.fill .. ";" or "")
      .. (style.ink and "color:#" .. style.ink .. ";" or "")
      .. (style.bold and "font-weight:600" or "")
    local opening = ('<%s class="%s"%s>'):format(tag, align[column], css ~= "" and ' style="' .. css .. '"' or "")
    local text = tag == "th" and "<span>" .. xml(cell.text) .. "</span>" or xml(cell.text)
    parts[column] = opening .. text .. "</" .. tag .. ">"
  end
  return (cells.continues and '<tr class="continues">' or "<tr>") .. table.concat(parts) .. "</tr>"
end

function html.table(t, caption)
  local lines = { "<colgroup>" }
  for _, width in ipairs(t.widths) do
    lines[#lines + 1] = ('<col style="width:%.1f%%">'):format(100 * width)
  end
  lines[#lines + 1] = "</colgroup>"
  if t.header then lines[#lines + 1] = "<thead>" .. row(t.header, "th", t.align) .. "</thead>" end
  lines[#lines + 1] = "<tbody>"
  for _, cells in ipairs(t.rows) do lines[#lines + 1] = row(cells, "td", t.align) end
  local class = t.grid and "ranks" or t.form and "form" or "plain"
  local blocks = pandoc.Blocks({ raw('<div class="exhibit"><table class="' .. class .. '">') })
  if caption then blocks:extend({ raw("<caption>"), pandoc.Plain(caption), raw("</caption>") }) end
  blocks:insert(raw(table.concat(lines, "\n") .. "</tbody></table></div>"))
  return blocks
end

-- Pictures are drawn while Quarto runs, and put into the page afterwards.
function html.figure(name, alt, caption)
  return {
    raw(('<figure><img src="figures/%s.svg" alt="%s"><figcaption>'):format(name, xml(alt))),
    pandoc.Plain(caption),
    raw("</figcaption></figure>"),
  }
end

function html.blocks.logo(div)
  return raw(('<img src="%s" class="logo" alt="Logo">'):format(div.attributes.picture))
end

return html
