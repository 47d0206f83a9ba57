-- Text, exhibits and blocks in Word. Tables carry their own formatting, so that they survive any
-- reference document.

local xml = require("./tokens").xml
local tables = require("./tables")
local word = { blocks = {} }

local PAGE = 9638 -- twentieths of a point between the margins
local RULE = '<w:%s w:val="single" w:sz="4" w:space="0" w:color="CBD2D9"/>'
-- Word joins tables that touch, and leaves no space around one.
local GAP = '<w:p><w:pPr>%s<w:spacing w:before="0" w:after="0" w:line="90" w:lineRule="exact"/></w:pPr></w:p>'

local function raw(text) return pandoc.RawBlock("openxml", text) end

local function styled(name, blocks) return pandoc.Div(blocks, { ["custom-style"] = name }) end

function word.text(text) return pandoc.Str(text) end

local function cell_xml(t, cells, column, heading, keep)
  local cell = cells[column]
  local style = heading and { fill = "F0F4F8", bold = true } or tables.styles[cell.style] or {}
  local upright = heading and t.grid and column > 1
  return table.concat({
    ('<w:tc><w:tcPr><w:tcW w:w="%d" w:type="pct"/>'):format(math.floor(5000 * t.widths[column])),
    cells.continues and "" or "<w:tcBorders>" .. RULE:format("top") .. "</w:tcBorders>",
    style.fill and ('<w:shd w:val="clear" w:color="auto" w:fill="%s"/>'):format(style.fill) or "",
    upright and '<w:tcMar><w:left w:w="0" w:type="dxa"/><w:right w:w="0" w:type="dxa"/></w:tcMar>' or "",
    upright and '<w:textDirection w:val="btLr"/><w:vAlign w:val="center"/>' or "",
    heading and not upright and '<w:vAlign w:val="bottom"/>' or "",
    "</w:tcPr><w:p><w:pPr>",
    keep and "<w:keepNext/>" or "",
    '<w:spacing w:before="20" w:after="20" w:line="240" w:lineRule="auto"/>',
    tables.indented(t, column) and '<w:ind w:left="160"/>' or "",
    ('<w:jc w:val="%s"/>'):format(upright and "left" or t.align[column]),
    '<w:rPr><w:sz w:val="17"/></w:rPr></w:pPr><w:r><w:rPr>',
    style.bold and "<w:b/>" or "",
    style.ink and ('<w:color w:val="%s"/>'):format(style.ink) or "",
    ('<w:sz w:val="%d"/></w:rPr>'):format(upright and 15 or 17),
    ('<w:t xml:space="preserve">%s</w:t></w:r></w:p></w:tc>'):format(xml(cell.text)),
  })
end

local function row(t, cells, heading, keep)
  local height = heading and t.grid and 1900 or not heading and t.form and 360 or 0
  local parts = {
    ('<w:tr><w:trPr><w:cantSplit/><w:trHeight w:val="%d"/>'):format(height),
    heading and "<w:tblHeader/></w:trPr>" or "</w:trPr>",
  }
  for column in ipairs(cells) do parts[#parts + 1] = cell_xml(t, cells, column, heading, keep) end
  return table.concat(parts) .. "</w:tr>"
end

function word.table(t, caption)
  local parts = {
    '<w:tbl><w:tblPr><w:tblW w:w="5000" w:type="pct"/>',
    "<w:tblBorders>" .. RULE:format("bottom") .. '</w:tblBorders><w:tblLayout w:type="fixed"/>',
    '<w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar>',
    "</w:tblPr><w:tblGrid>",
  }
  for _, width in ipairs(t.widths) do
    parts[#parts + 1] = ('<w:gridCol w:w="%d"/>'):format(math.floor(PAGE * width))
  end
  parts[#parts + 1] = "</w:tblGrid>" .. (t.header and row(t, t.header, true, true) or "")
  for index, cells in ipairs(t.rows) do
    parts[#parts + 1] = row(t, cells, false, t.short and index < #t.rows)
  end
  local body = raw(table.concat(parts) .. "</w:tbl>" .. GAP:format(""))
  return { caption and styled("Table Caption", pandoc.Para(caption)) or raw(GAP:format("<w:keepNext/>")), body }
end

function word.figure(name, alt, caption)
  local picture = pandoc.Image({ pandoc.Str(alt) }, "figures/" .. name .. ".png", "", { width = "100%" })
  return { styled("Captioned Figure", pandoc.Para(picture)), styled("Image Caption", pandoc.Para(caption)) }
end

function word.blocks.logo(div)
  local picture = pandoc.Image("Logo", div.attributes.picture, "", { height = div.attributes.height })
  return styled("Logo", pandoc.Para(picture))
end

-- Word shows the title from the document's properties.
word.blocks["report-title"] = function() return {} end

-- The contents are links: a field with page numbers would be empty until Word was told to fill it.
word.blocks["page-one"] = function(div, document)
  local contents = pandoc.Blocks({})
  for _, block in ipairs(document.blocks) do
    if block.t == "Header" and block.level == 1 then
      contents:insert(pandoc.Para(pandoc.Link(block.content, "#" .. block.identifier)))
    end
  end
  local page_break = '<w:p><w:pPr><w:spacing w:before="0" w:after="0" w:line="20" w:lineRule="exact"/>'
    .. '</w:pPr><w:r><w:br w:type="page"/></w:r></w:p>'
  return div.content .. pandoc.Blocks({
    raw(page_break),
    styled("Topic", pandoc.Para("Contents")),
    styled("Compact", contents),
  })
end

for class, style in pairs({ topic = "Topic", notice = "Notice", ["small-print"] = "Small Print" }) do
  word.blocks[class] = function(div) return styled(style, div.content) end
end

return word
