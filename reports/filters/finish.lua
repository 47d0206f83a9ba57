-- Runs after all of Quarto's own filters: decodes users' text, and numbers and lays out exhibits.
--
-- An exhibit is a div of class `exhibit`. It holds a caption, and either a pipe table in a raw
-- `table` block or the attributes `picture` and `alt`. Quarto passes raw blocks by, which is
-- quicker than taking each cell through its filters.

local tokens = require("./tokens")
local tables = require("./tables")
local writer = require(({ typst = "./typst", docx = "./word" })[FORMAT] or "./html")

local counts = { Table = 0, Figure = 0 }

local function numbered(kind, paragraph)
  counts[kind] = counts[kind] + 1
  local label = pandoc.Strong(kind .. " " .. counts[kind] .. ".")
  return pandoc.Inlines({ label, pandoc.Space() }) .. paragraph.content
end

local function exhibit(div)
  local first, last = div.content[1], div.content[#div.content]
  if div.attributes.picture then
    local alt = tokens.decode(div.attributes.alt)
    return writer.figure(div.attributes.picture, alt, numbered("Figure", first))
  end
  local caption = #div.content > 1 and numbered("Table", first) or nil
  return writer.table(tables.parse(last.text, div.classes, div.attributes), caption)
end

local function decode_inline(str)
  if not tokens.found(str.text) then return nil end
  return writer.text(tokens.decode(str.text))
end

local function lay_out(div, document)
  if div.classes:includes("exhibit") then return exhibit(div) end
  local block = writer.blocks[div.classes[1]]
  return block and block(div, document)
end

function Pandoc(document)
  local decoded = document:walk({ Str = decode_inline })
  return decoded:walk({ Div = function(div) return lay_out(div, decoded) end })
end
